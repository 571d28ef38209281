{# USES_VARIABLES { t_in_timesteps } #}
{% extends 'common_group.cpp' %}
{% block maincode %}
    hs::Delivery::run_all({{t_in_timesteps}});
{% endblock %}
