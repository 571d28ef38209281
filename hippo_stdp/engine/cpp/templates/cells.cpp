{# USES_VARIABLES { N, t_in_timesteps, hs_level, _spikespace } #}
{% extends 'component.cpp' %}
{% block before_code %}
    hs::control().add("{{component}}", new hs::Cells("{{component}}", N, {{hs_level}}, {{_spikespace}}));
{% endblock %}
