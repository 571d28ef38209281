{# Too few cells fire in a step for threads to pay. #}
{# USES_VARIABLES { N } #}
{% extends 'common_group.cpp' %}
{% block maincode %}
    const size_t _vectorisation_idx = -1;
    {{scalar_code|autoindent}}
    const int32_t* const _spikes = {{get_array_name(eventspace_variable)}};
    for (int _n = 0; _n < _spikes[N]; _n++)
    {
        const size_t _idx = _spikes[_n], _vectorisation_idx = _idx;
        {{vector_code|autoindent}}
    }
{% endblock %}
