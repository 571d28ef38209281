// A projection on tuned rows whose rule also changes between spikes: its events, its probes and its checkpoints.
#pragma once
#include "../kernel/flowing.h"
#include "rows.h"
#include "weights.h"

HS_INLINE inline double hs_log(double value) { return hs::log_by_series(value); }

HS_INLINE inline double hs_cos_of_turns(double turns) { return hs::cos_of_turns(turns); }

// The C++ side of `moment` in flows/functions.py.
HS_INLINE inline uint64_t hs_moment(uint64_t sender, uint64_t target, uint64_t step) {
    return (sender << 32 | target) * 0xD1342543DE82EF95ull + step;
}

namespace hs {

// An event that the rule has no statements for writes nothing. Those of a target need not all visit its synapses.
// The tests of flows/idle.py answer in the field `open`, and are empty where there is no proof.
template <class A, class B, class C, class D, class E, class F, class G, class H, class I, class J, class K, class L, class M>
struct FlowEvents {
    A on_pre;
    B after_pre;
    C on_post;
    D after_post;
    E on_reward;
    F on_pass;
    G needs_on_pre;
    H needs_on_post;
    I needs_after_post;
    J needs_on_reward;
    K needs_on_pass;
    L outside;
    M send;
};
template <class... Parts>
FlowEvents(Parts...) -> FlowEvents<Parts...>;

// `names` are those of the fields of a synapse and its cells. The last of a synapse's own is its sender, if it is
// `random`. `rewards` is Brian2's list of the cells that are rewarded in this step, if the rule has a use for it.
// Only the last pass of a run need visit synapses that are `still`.
struct FlowFacts {
    std::vector<std::string> names;
    bool random, still, post_first;
    const int32_t* rewards;
};

template <class Shape, class Code, class Events>
class FlowingProjection : public Delivery, Stored<double>, public Weights<double> {
    using Kernel = FlowingRows<Shape, Code>;

public:
    // `seen` names the probed variables that `read` can work out from the fields, in its order.
    template <class Read>
    FlowingProjection(const std::string& key, Cells& source, Cells& target, double* inbox, double dt, Code code, Events events,
                      FlowFacts facts, Read read, const std::vector<std::string>& seen)
        : Delivery(key, source, target),
          Stored<double>{Array<double>(rows.size())},
          Weights(key, weights.data(), rows.size()),
          events(events),
          facts(facts),
          arrived(team().size, Ring(after_pre)),
          kernel(rows, target.size, weights.data(), inbox, code, dt, integer(key + ".hs_interval"), control().start) {
        target.remember(dendritic + after_post);
        if (facts.random) note_senders();
        const bool unchanged = integer(key + ".unchanged");
        if (has(key + ".hs_carried")) pass_on(Checkpoint(carried(key, ending(unchanged)), false), control().start, unchanged);
        if (!unchanged) kernel.add_up(control().start);
        proven = !kernel.any_synapse(events.outside);
        for (size_t n = 0; n < seen.size(); n++)
            control().readable[key + "." + seen[n]] = {rows.size(), [this, read, n](int64_t synapse, int step) { return read(kernel.read(synapse, step), n); }};
    }

    void between_steps(int step) override {
        const bool stepping = step > control().start, passing = stepping && step % kernel.interval == 0;
        if (passing || Shape::post + Shape::sums > 0)
            team().run([=](int thread) {
                if (stepping) kernel.step_cells(thread, step);
                if (passing) kernel.pass(events.on_pass, events.needs_on_pass, !facts.still, thread, step);
                kernel.show_sums(thread);
            });
    }

    void deliver(int step, int thread) override {
        if (facts.post_first) on_spikes(events.on_post, events.needs_on_post, dendritic, thread, step);
        if (!only_sends(arriving(step), thread, step)) on_rows(events.on_pre, arriving(step), thread, step);
        if constexpr (decltype(events.after_pre)::writes) {
            arrived[thread].at(step) = arriving(step);
            on_rows(events.after_pre, arrived[thread].at(step - after_pre), thread, step);
        }
        if (!facts.post_first) on_spikes(events.on_post, events.needs_on_post, dendritic, thread, step);
        on_spikes(events.after_post, events.needs_after_post, dendritic + after_post, thread, step);
        if (facts.rewards) on_cells(events.on_reward, events.needs_on_reward, facts.rewards, facts.rewards[target.size], thread, step);
    }

    void check(int step) override {
        if (!integer("guard_values")) return;
        const bool written = kernel.was_written();
        if (written) Weights::settle(step);
        const auto watch = [&](int field, double value) {
            if (!std::isfinite(value)) not_finite(name + "." + facts.names[field], step);
        };
        const auto& state = kernel.state;
        int64_t spoilt = 0;
        if (written)
            for (double value : state.own) spoilt |= value - value != 0;
        if constexpr (Kernel::stored > 0)
            for (size_t k = 0; spoilt && k < state.own.size(); k++) watch(1 + k % Kernel::stored, state.own[k]);
        for (const auto& each : state.sources[0])
            for (int k = 0; k < Shape::pre; k++) watch(Shape::first_pre + k, each.values[k]);
        for (int cell = 0; cell < target.size; cell++)
            for (int k = Shape::first_post; k < Shape::first_sum; k++) watch(k, kernel.cell(cell)[k]);
    }

    // `hand_on` undoes this pass, so that neither saving a run nor splitting it changes it.
    void settle(int step) override {
        if (integer("saves") && instability.empty()) unsettled.emplace(weights, kernel.state);
        pass_all(step);
        Weights::settle(step);
    }

    // A later job takes the state as it is, or up to date if it changes the rule or the weights.
    void hand_on(int step, const std::string& folder) override {
        Weights::hand_on(step, folder);
        if (!folder.empty()) pass_on(Checkpoint(folder + "/" + name + ending(false), true), step, false);
        std::copy(unsettled->first.begin(), unsettled->first.end(), weights.begin());
        kernel.state = std::move(unsettled->second);
        unsettled.reset();
        if (!folder.empty()) pass_on(Checkpoint(folder + "/" + name + ending(true), true), step, true);
        if (step == control().stop) pass_all(step);
    }

    void persist(Checkpoint& checkpoint) override {
        checkpoint.keep(weights);
        keep_state(checkpoint);
        for (auto& totals : kernel.state.running) checkpoint.keep(totals);
        for (auto& totals : kernel.state.shown) checkpoint.keep(totals);
    }

private:
    static std::string ending(bool unchanged) { return unchanged ? ".unsettled" : ".traces"; }

    void pass_on(Checkpoint&& file, int step, bool unchanged) {
        file.step = step;
        unchanged ? persist(file) : keep_state(file);
        file.seal();
    }

    void pass_all(int step) {
        team().run([=](int thread) { kernel.pass(events.on_pass, events.needs_on_pass, true, thread, step); });
    }

    template <class Event>
    void on_rows(const Event& event, const std::vector<int32_t>& due, int thread, int step) {
        if (!due.empty()) kernel.template on_rows<false>(event, due.data(), due.size(), thread, step);
    }

    // Delivers the spikes, if they can change no synapse of this thread's targets.
    bool only_sends(const std::vector<int32_t>& due, int thread, int step) {
        if constexpr (decltype(events.send)::writes) {
            // Asking a cell takes about a tenth of the time that a synapse can save.
            const bool pays = 10.0 * due.size() * rows.size() > double(rows.count) * target.size;
            if (!proven || !pays || kernel.any_cell(events.needs_on_pre, thread, step)) return false;
            kernel.send(events.send, due.data(), due.size(), thread, step);
            kernel.on_sources(events.on_pre, due.data(), due.size(), thread, step);
            return true;
        }
        return false;
    }

    template <class Event, class Test>
    void on_cells(const Event& event, const Test& needs, const int32_t* cells, int count, int thread, int step) {
        constexpr bool visiting = Event::writes & Shape::range(0, Shape::own);
        const auto visits = [&](int cell) { return !Test::writes || !proven || kernel.holds(needs, cell, step); };
        if constexpr (Event::writes) kernel.template on_cells<visiting>(event, visits, cells, count, thread, step);
    }

    template <class Event, class Test>
    void on_spikes(const Event& event, const Test& needs, int delay, int thread, int step) {
        if (step - delay >= first_heard) on_cells(event, needs, target.fired(step - delay).data(), target.fired(step - delay).size(), thread, step);
    }

    void note_senders() {
        Senders senders(source.size, target.size);
        int pre = 0;
        kernel.each_synapse([&](int row, int64_t, int64_t k, int post) {
            while (row >= rows.first_row[pre + 1]) pre++;
            kernel.state.own[(k + 1) * Kernel::stored - 1] = senders.next(pre, post);
        });
    }

    // It is the same on any number of threads.
    void keep_state(Checkpoint& checkpoint) {
        auto& state = kernel.state;
        const int pass = checkpoint.step - kernel.interval;
        checkpoint.keep(state.own);
        checkpoint.keep(state.sources[0]);
        for (const auto& each : state.sources[0]) checkpoint.require(pass <= each.visited && each.visited <= checkpoint.step);
        checkpoint.keep(state.visited);
        for (int32_t visited : state.visited) checkpoint.require(visited <= checkpoint.step);
        for (int cell = 0; cell < target.size; cell++)
            for (int k = Shape::first_post; k < Shape::first_sum; k++) checkpoint.keep(kernel.cell(cell)[k]);
        for (int ago = 1; ago <= after_pre; ago++) {
            auto& due = arrived[0].at(checkpoint.step - ago);
            checkpoint.keep_growing(due);
            for (int32_t row : due) checkpoint.require(0 <= row && row < rows.count);
        }
        for (int thread = 1; thread < team().size; thread++) state.sources[thread] = state.sources[0], arrived[thread] = arrived[0];
    }

    int delay_of(const std::string& event) const { return has(key + event) ? integer(key + event) : 0; }

    const Events events;
    const FlowFacts facts;
    const int dendritic = delay_of(".dendritic"), after_pre = delay_of(".after_pre"), after_post = delay_of(".after_post");
    // For each thread, the rows at which spikes arrived in the last steps.
    std::vector<Ring> arrived;
    Kernel kernel;
    // Whether the weights started within the bounds that the tests take for granted.
    bool proven;
    std::optional<std::pair<Array<double>, typename Kernel::State>> unsettled;
};

}  // namespace hs
