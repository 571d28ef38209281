{# USES_VARIABLES { t_in_timesteps } #}
{% extends 'component.cpp' %}
{% block before_code %}
    hs::control().add("{{component}}", new hs::StaticRows("{{component}}",
        hs::control().find<hs::Cells>("{{plan.source}}"), hs::control().find<hs::Cells>("{{plan.target}}"),
        {{get_array_name(variables[plan.inbox])}}));
{% endblock %}
