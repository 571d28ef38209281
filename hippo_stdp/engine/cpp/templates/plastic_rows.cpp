{# Hands a rule's translated strings, and the layout of its state, to hs::PlasticProjection; deliver.cpp steps it. #}
{# Brian2 calls every public macro as a file to write, so these are private. #}
{# USES_VARIABLES { dt } #}
{% extends 'common_group.cpp' %}

{% macro _members(names, narrow=()) %}
{% for name in names %}
{{'Weight' if name in narrow else 'double'}} {{name}};
{% endfor %}
void give(State& _state) const { {% for name in names %}_state.{{name}} = {{name}}; {% endfor %}}
void take(const State& _state) { {% for name in names %}{{name}} = _state.{{name}}; {% endfor %}}
{% endmacro %}

{# Brian2's scalar code runs once; its vector code becomes the function that is returned. #}
{% macro _translated(block, arguments, before, after) %}
[&] {
    const size_t _vectorisation_idx = -1;
    {{scalar_code[block]|join('\n')|indent(8)}}
    return [=]({{arguments}}) {
        {{before|indent(8)}}
        {{vector_code[block]|join('\n')|indent(8)}}
        {{after|indent(8)}}
    };
}()
{% endmacro %}

{% macro _read_state(names) %}
{% for name in names %}
const double hs_was_{{name}} = _state.{{name}};
{% endfor %}
{% endmacro %}

{% macro _write_state(names) %}
{% for name in names %}
_state.{{name}} = {{name}};
{% endfor %}
{% endmacro %}

{% macro _read_factors(side) %}
{{_read_state(side.names)}}
{% for factor in side.factors %}
const double {{factor.target}}_is = _factors[{{loop.index0}}];
{% endfor %}
{% endmacro %}

{% macro _factors_type(side) %}std::array<double, {{side.factors|length}}>{% endmacro %}

{% block before_code %}
    using Weight = {{'float' if plan.single else 'double'}};
    struct State { double {{plan.rule.state_names|join(', ')}}, hs_sent; int hs_post; };
    struct Sent {
        {{c_data_type(variables[plan.inbox].dtype)}} value;
        void take(const State& _state) { value = Weight(_state.hs_sent); }
    };
    struct Pre { {{_members(traces.pre.names)|indent(8)}} };
    struct Post {
        {{_members(traces.post.names)|indent(8)}}
        void drop_tiny() { {% for name in traces.post.names %}{{name}} = hs::unless_tiny({{name}}); {% endfor %}}
    };
    struct Own {
        {{_members(own, traces.decaying)|indent(8)}}
        void draw(int64_t _key, int _post) { {% for name in plan.rule.drawn %}{{name}} = hs_uniform(_key + {{loop.index0}}, 0, _post); {% endfor %}}
        void take_if(bool _yes, const State& _state) { {% for name in own %}{{name}} = _yes ? decltype({{name}})(_state.{{name}}) : {{name}}; {% endfor %}}
    };
    struct Remembered { {{_members(traces.remembered)|indent(8)}} };
    const hs::RuleCode _code{
        {% for handler in ('on_pre', 'on_post') %}
        {{_translated(handler, 'State& _state, const double hs_time, const double hs_lastupdate',
                     _read_state(plan.rule.state_names),
                     _write_state(plan.rule.state_names + (['hs_sent'] if handler == 'on_pre' else [])))|indent(8)}},
        {% endfor %}
        {% for label, side in sides.items() %}
        {{_translated(label ~ '_factors', 'const double hs_elapsed', '',
                     'return ' ~ _factors_type(side) ~ '{' ~ side.factors|map(attribute='target')|join(', ') ~ '};')|indent(8)}},
        {{_translated('advance_' ~ label, 'State& _state, const ' ~ _factors_type(side) ~ ' _factors',
                     _read_factors(side), _write_state(side.names))|indent(8)}},
        {% endfor %}
        [_inbox = {{get_array_name(variables[plan.inbox])}}](size_t _cell, const Sent& _sent) { _inbox[_cell] += _sent.value; },
    };
    const auto _read = {{_translated('read', 'const State& _state, size_t _which', _read_state(plan.rule.state_names),
                                     'return std::array<double, ' ~ (seen|length + 1) ~ '>{' ~ (seen + ['0'])|join(', ') ~ '}[_which];')|indent(8)}};
    using Layout = hs::Layout<State, Pre, Post, Remembered, Sent, hs::WeightsAndOwn<Weight, Own>, {{'true' if plan.rule.post_first else 'false'}}>;
    hs::control().add("{{plan.name}}", new hs::PlasticProjection<Layout, decltype(_code), decltype(Sent::value)>("{{plan.name}}",
        hs::control().find<hs::Cells>("{{plan.source}}"), hs::control().find<hs::Cells>("{{plan.target}}"),
        {{get_array_name(variables[plan.inbox])}}, {{dt}}, {{'true' if hears else 'false'}}, _code, _read, { {% for name in seen %}"{{name}}", {% endfor %}}));
{% endblock %}
