{# Makes the projection before the run; deliver.cpp steps it. #}
{% extends 'common_group.cpp' %}
{% block before_code %}
    new hs::StaticRows("{{plan.name}}",
        hs::control().find<hs::Cells>("{{plan.source}}"), hs::control().find<hs::Cells>("{{plan.target}}"),
        {{get_array_name(variables[plan.inbox])}});
{% endblock %}
