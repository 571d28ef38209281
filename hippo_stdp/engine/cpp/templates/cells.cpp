{# USES_VARIABLES { N, t_in_timesteps, hs_level, _spikespace } #}
{% extends 'common_group.cpp' %}
{% block before_code %}
    hs::control().add("{{owner.name}}", new hs::Cells("{{owner.name}}", N, {{hs_level}}, {{_spikespace}}));
{% endblock %}
{% block maincode %}
    static hs::Cells& _cells = hs::control().find<hs::Cells>("{{owner.name}}");
    _cells.send_spikes({{t_in_timesteps}});
{% endblock %}
