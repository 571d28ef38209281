{# A code object that makes an hs::Component before the run and then steps it. #}
{% extends 'common_group.cpp' %}
{% block maincode %}
    static hs::Component& _component = hs::control().find("{{component}}");
    _component.step({{t_in_timesteps}});
{% endblock %}
