{# Brian2's loop, with the promise that lets the compiler vectorise it. #}
{# USES_VARIABLES { N } #}
{# ALLOWS_SCALAR_WRITE #}
{% extends 'common_group.cpp' %}
{% block maincode %}
    const size_t _vectorisation_idx = -1;
    {{scalar_code|autoindent}}
    const int _size = {{constant_or_scalar('N', variables['N'])}};
    #pragma omp {{'parallel for simd schedule(static)' if openmp_pragma('with_openmp') else 'simd'}}

    for (int _idx = 0; _idx < _size; _idx++)
    {
        const size_t _vectorisation_idx = _idx;
        {{vector_code|autoindent}}
    }
{% endblock %}
