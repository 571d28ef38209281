// A plastic projection on tuned rows: its storage, its probes and its checkpoints.
#pragma once
#include "../kernel/plastic.h"
#include "rows.h"
#include "weights.h"

namespace hs {

// A weight for each synapse and, in `Own`, whatever else the rule keeps there.
template <class W, class O>
struct WeightsAndOwn {
    using Weight = W;
    using Own = O;
    static constexpr bool has_own = !std::is_empty_v<Own>;
    Weight* w;
    Own* own;
    bool learns;

    template <class State>
    HS_INLINE void give(int64_t k, State& state) const {
        state.hs_rule_w = w[k];
        if constexpr (has_own) own[k].give(state);
    }
    template <class State>
    HS_INLINE void take_if(int64_t k, bool really, const State& state) const {
        const Weight was = w[k];
        w[k] = really & learns ? Weight(state.hs_rule_w) : was;
        if constexpr (has_own) own[k].take_if(really, state);
    }
    HS_INLINE void fetch_sixteen(int64_t first) const {
        prefetch_sixteen(w + first);
        if constexpr (has_own) prefetch_sixteen(own + first);
    }
};

template <class Layout, class Code, class Sum, class Weight = typename Layout::Synapses::Weight>
class PlasticProjection : public Delivery, Stored<Weight>, public Weights<Weight> {
    using Kernel = PlasticRows<Layout, Code>;
    using State = typename Layout::State;
    using Source = typename Kernel::Source;
    using Base = Weights<Weight>;
    static constexpr bool has_own = Layout::Synapses::has_own;

public:
    // `seen` names the probed variables that `read` can work out from a State, in its order.
    template <class Read>
    PlasticProjection(const std::string& key, Cells& source, Cells& target, Sum* inbox, double dt, bool hears, Code code,
                      Read read, const std::vector<std::string>& seen)
        : Delivery(key, source, target),
          Stored<Weight>{Array<Weight>(rows.size())},
          Base(key, this->weights.data(), rows.size()),
          inbox(inbox),
          hears(hears),
          own(has_own ? w.size() : 0),
          kernel(rows, {w.data(), own.data(), !integer(key + ".frozen")}, code, dt) {
        target.remember(dendritic_delay);
        if (has(key + ".hs_draw_key")) draw(integer(key + ".hs_draw_key"), integer(key + ".hs_keys_per_cell"));
        for (int b = 0; b < rows.blocks; b++) kernel.decay(b, control().start);
        if (has(key + ".hs_carried")) keep_traces(Checkpoint(carried(key, ".traces"), false), control().start);
        const auto refresh = [this](const std::vector<int64_t>* chosen, int step) { update(chosen, step); };
        control().readable[key + ".hs_rule_w"].refresh = refresh;
        for (size_t n = 0; n < seen.size(); n++) {
            const auto reading = [this, read, n](int64_t synapse, int step) { return read(state_of(synapse, step), n); };
            control().readable[key + "." + seen[n]] = {int64_t(w.size()), reading, refresh};
        }
    }

    void deliver(int step, int thread) override {
        const auto& post_spikes = !hears || step - dendritic_delay < first_heard ? no_spikes : target.fired(step - dendritic_delay);
        const auto& due = arriving(step);
        for (int b = rows.first_block(thread); b < rows.first_block(thread + 1); b++) {
            if (kernel.blocks[b].history.due(step)) kernel.update_block(b, step);
            if (rows.worth_streaming(due.size())) stream_in(inbox + b * rows.block_size, rows.block_size);
            if (!Layout::post_first) kernel.arrive(b, due, step);
            kernel.hear(b, post_spikes, step, [](State&) {});
            if (Layout::post_first) kernel.arrive(b, due, step);
            kernel.decay(b);
        }
        kernel.tell_sources(thread, due, step);
    }

    void settle(int step) override {
        update(nullptr, step);
        if (Base::catches_up(step)) catch_up(step);
        Base::settle(step);
    }

    void hand_on(int step, const std::string& folder) override {
        Base::hand_on(step, folder);
        if (!folder.empty()) keep_traces(Checkpoint(folder + "/" + Base::name + ".traces", true), step);
    }

    void persist(Checkpoint& checkpoint) override {
        checkpoint.keep(w);
        keep_traces(checkpoint);
    }

private:
    void keep_traces(Checkpoint&& state, int step) {
        int32_t threads = team().size;
        state.step = step;
        state.keep(threads);
        if (threads != team().size) fail("an earlier run was made on " + std::to_string(threads) + " threads; resume with as many");
        keep_traces(state);
        state.seal();
    }

    void keep_traces(Checkpoint& checkpoint) {
        checkpoint.keep(own);
        for (auto& sources : kernel.copies) {
            checkpoint.keep(sources);
            for (const Source& cell : sources)
                checkpoint.require(0 <= cell.last && cell.last <= cell.unseen && cell.unseen <= checkpoint.step);
        }
        for (auto& block : kernel.blocks) {
            block.history.persist(checkpoint);
            checkpoint.keep(block.traces);
            checkpoint.keep(block.behind);
            checkpoint.keep(block.pending);
            checkpoint.require(0 <= block.behind && block.behind < int(kernel.onward.size()));
        }
    }

    void draw(int64_t key, int64_t keys_per_cell) {
        Senders senders(source.size, target.size);
        for (int pre = 0; pre < source.size; pre++)
            for (size_t piece = rows.piece(rows.first_row[pre], 0); piece < rows.piece(rows.first_row[pre + 1], 0); piece++)
                for (int64_t k = rows.start[piece]; k < rows.start[piece + 1]; k++) {
                    const int post = piece % rows.blocks * rows.block_size + rows.target[k];
                    own[k].draw(key + keys_per_cell * senders.next(pre, post), post);
                }
    }

    // Brings the rows of some synapses, or all the rows, up to the present.
    void update(const std::vector<int64_t>* chosen, int step) {
        if (!chosen)
            return team().run([=](int thread) {
                for (int b = rows.first_block(thread); b < rows.first_block(thread + 1); b++) kernel.update_block(b, step);
            });
        for (int64_t synapse : *chosen) kernel.update_row(rows.piece_of(synapse) / rows.blocks, step);
    }

    // Lets the traces decay until now, for a job that goes on with other time constants. The rows are up to date.
    void catch_up(int step) {
        for (size_t synapse = 0; synapse < own.size(); synapse++) own[synapse].take(state_of(synapse, step));
        for (int b = 0; b < rows.blocks; b++) kernel.settle_traces(b);
        for (auto& sources : kernel.copies)
            for (Source& cell : sources) {
                cell.take(kernel.template source_at<false>(kernel.code, cell, step));
                cell.last = cell.unseen = step;
            }
    }

    // All the variables of a synapse whose row is up to date.
    State state_of(int64_t synapse, int step) const {
        const size_t piece = rows.piece_of(synapse), post = rows.target[synapse];
        const Source& cell = kernel.copies[0][piece / rows.blocks];
        const auto& block = kernel.blocks[piece % rows.blocks];
        State state = kernel.template source_at<false>(kernel.code, cell, step);
        kernel.give_traces(piece % rows.blocks, post, state);
        if constexpr (has_own) {
            own[synapse].give(state);
            kernel.code.advance_synapse(state, kernel.own_decay.template over<false>(step - std::max(cell.last, block.history.recent[post].last)));
        }
        return state;
    }

    Sum* const inbox;
    // Whether postsynaptic spikes matter. With short-term plasticity alone they do not, and need no replay.
    const bool hears;
    const int dendritic_delay = integer(Base::key + ".dendritic");
    Array<Weight>& w = this->weights;
    const std::vector<int32_t> no_spikes;
    Array<typename Layout::Synapses::Own> own;
    Kernel kernel;
};

}  // namespace hs
