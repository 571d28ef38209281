{# Hands the translated statements of a stepped rule to hs::FlowingProjection; deliver.cpp steps it. #}
{# USES_VARIABLES { dt } #}
{% extends 'common_group.cpp' %}

{# Brian2's scalar code runs once, unless it reads the cells, and its vector code becomes the function that is returned. #}
{% macro _function(name, arguments, ending='') %}
[&] {
    const size_t _vectorisation_idx = -1;
    {{scalar_code[name]|join('\n')|indent(4) if name != 'look'}}
    return [=](auto&& _fields, {{arguments}}) HS_INLINE {
        {{scalar_code[name]|join('\n')|indent(8) if name == 'look'}}
        {{blocks[name].loads|join('\n')|indent(8)}}
        {{vector_code[name]|join('\n')|indent(8)}}
        {{blocks[name].stores|join('\n')|indent(8)}}
        {{ending}}
    };
}()
{% endmacro %}

{% macro _lines(name, arguments='const auto& _now') %}
hs::lines<{{blocks[name].reads}}ull, {{blocks[name].writes}}ull>({{_function(name, arguments)}})
{% endmacro %}

{% block before_code %}
    const hs::FlowCode _code{
        {{turned}},
        {% for name in ('factors', 'advance_pre', 'opening', 'while_open', 'advance', 'terms', 'all_terms', 'of_sums') %}
        {{_lines(name)|indent(8)}},
        {% endfor %}
        {{_lines('look', 'const size_t _idx')|indent(8)}},
        {{_lines('cell_step')|indent(8)}},
        {{_lines('cell_gather')|indent(8)}},
    };
    const hs::FlowEvents _events{
        {% for name in ('on_pre', 'after_pre', 'on_post', 'after_post', 'on_reward', 'on_pass',
                        'needs_on_pre', 'needs_on_post', 'needs_after_post', 'needs_on_reward', 'needs_on_pass', 'outside', 'send') %}
        {{_lines(name)|indent(8)}},
        {% endfor %}
    };
    const auto _read = {{_function('read', 'size_t _which',
                                   'return std::array<double, ' ~ (seen|length + 1) ~ '>{' ~ (seen + ['0'])|join(', ') ~ '}[_which];')|indent(4)}};
    const hs::FlowFacts _facts{ { {% for name in names %}"{{name}}", {% endfor %}}, {{random|lower}}, {{still|lower}}, {{plan.rule.post_first|lower}},
        {{get_array_name(variables['_rewardspace']) if plan.rule.on_reward else 'nullptr'}} };
    hs::control().add("{{plan.name}}", new hs::FlowingProjection<hs::Fields<{{counts|join(', ')}}>, decltype(_code), decltype(_events)>(
        "{{plan.name}}", hs::control().find<hs::Cells>("{{plan.source}}"), hs::control().find<hs::Cells>("{{plan.target}}"),
        {{get_array_name(variables[plan.inbox])}}, {{dt}}, _code, _events, _facts, _read, { {% for name in seen %}"{{name}}", {% endfor %}}));
{% endblock %}
