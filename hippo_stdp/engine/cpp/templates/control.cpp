{# USES_VARIABLES { t_in_timesteps } #}
{% extends 'common_group.cpp' %}
{% block maincode %}
    hs::control().between_steps({{t_in_timesteps}});
{% endblock %}
