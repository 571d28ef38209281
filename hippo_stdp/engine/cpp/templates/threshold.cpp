{# USES_VARIABLES { N } #}
{% extends 'common_group.cpp' %}
{% block maincode %}
    const size_t _vectorisation_idx = -1;
    {{scalar_code|autoindent}}
    int32_t* const _spikes = {{get_array_name(eventspace_variable)}};
    hs::find_spikes(N, _spikes, [=](const size_t _idx) -> bool {
        const size_t _vectorisation_idx = _idx;
        {{vector_code|autoindent}}
        return _cond;
    });
    {% if _uses_refractory %}
    for (int _n = 0; _n < _spikes[N]; _n++)
    {
        {{not_refractory}}[_spikes[_n]] = false;
        {{lastspike}}[_spikes[_n]] = {{t}};
    }
    {% endif %}
{% endblock %}
