// Plastic synapses whose rule changes only at spikes.
//
// A postsynaptic spike would touch one synapse in each of a thousand rows, and those scattered writes are
// most of an ordinary simulator's time. Here it only joins a log. When a presynaptic spike arrives, its row
// first replays, in order, the logged spikes that it has not seen. No spike leaves the log until every row
// has seen it, and rows are brought up to date before a weight is read, so the result is exact.
#pragma once
#include <array>

#include "rows.h"
#include "weights.h"

namespace hs {

// The decay factors for each whole number of steps, from a table where the interval is short enough.
template <class Exact> class Decay {
public:
    using Factors = std::invoke_result_t<Exact, double>;
    Decay(Exact exact, double dt) : exact(exact), dt(dt) {
        for (int steps = 0; steps < size; steps++) table[steps] = exact(steps * dt);
    }
    Factors operator()(int steps) const { return __builtin_expect(steps < size, 1) ? table[steps] : beyond(steps); }

private:
    __attribute__((noinline, cold)) Factors beyond(int steps) const { return exact(steps * dt); }
    static constexpr int size = 1 << 15;
    const Exact exact;
    const double dt;
    Factors table[size];
};

// Where each of the rule's variables is kept. State holds them all, for one synapse at one instant; the
// other structs hold those of the presynaptic cell, the postsynaptic cell, a logged spike and the synapse.
template <class W, class S, class A, class B, class R, class O, bool first> struct Layout {
    using Weight = W;
    using State = S;
    using Pre = A;
    using Post = B;
    using Remembered = R;
    using Own = O;
    static constexpr bool post_first = first, has_own = !std::is_empty_v<Own>;
};

// Code is a RuleCode: the rule's strings as Brian2 translated them, each acting on a State.
template <class Layout, class Code> class PlasticRows : public Weights<typename Layout::Weight> {
    using Weight = typename Layout::Weight;
    using Base = Weights<Weight>;
    using State = typename Layout::State;

    struct Source : Layout::Pre {
        int32_t last;
    };
    struct Target : Layout::Post {
        int32_t last;
    };
    // `earlier` is the same cell's previous entry in the log.
    struct Spike : Layout::Remembered {
        int32_t step, earlier;
    };
    struct Replay {
        int32_t synapse, spike;
    };
    struct alignas(128) Block {
        std::vector<Spike> log;
        std::vector<int32_t> newest;  // for each target, its latest entry in the log, or -1
        std::vector<Target> targets;
        std::vector<int32_t> seen;  // for each row, how much of the log it has replayed
        std::vector<Replay> replays;
    };

public:
    PlasticRows(const std::string& name, Cells& source, Cells& target, double* inbox, double dt, Code code)
        : Base(name), source(source), target(target), rows(name, source.size, target.size), inbox(inbox), dt(dt),
          code(code), pre_decay(code.pre_factors, dt), post_decay(code.post_factors, dt),
          own_decay(code.synapse_factors, dt), w(rows.target.size()), own(Layout::has_own ? w.size() : 0),
          sources(source.size), blocks(rows.blocks) {
        Base::start_weights(w.data(), w.size());
        for (Block& block : blocks) {
            block.log.reserve(log_limit + rows.block_size);
            block.newest.assign(rows.block_size, -1);
            block.targets.resize(rows.block_size);
            block.seen.resize(source.size);
        }
    }

    void step(int step) override {
        for (int32_t cell : target) dendrites.send(step + dendritic_delay, cell);
        const auto& post_spikes = dendrites.at(step);
        const auto& pre_spikes = source.arriving(step);
#pragma omp parallel for schedule(static)
        for (int b = 0; b < rows.blocks; b++) {
            // Not at the end of the step, where the sources do not yet know of their own spikes.
            if (blocks[b].log.size() > log_limit) empty_log(b);
            if (Layout::post_first) log_spikes(b, post_spikes, step);
            for (size_t n = 0; n < pre_spikes.size(); n++) {
                if (n + 4 < pre_spikes.size()) {
                    __builtin_prefetch(&rows.start[rows.piece(pre_spikes[n + 4], b)]);
                    __builtin_prefetch(&blocks[b].seen[pre_spikes[n + 4]]);
                }
                if (n + 1 < pre_spikes.size()) {
                    rows.prefetch(rows.target.data(), rows.piece(pre_spikes[n + 1], b));
                    rows.prefetch(w.data(), rows.piece(pre_spikes[n + 1], b));
                }
                catch_up(pre_spikes[n], b);
                transmit(pre_spikes[n], b, step);
            }
            if (!Layout::post_first) log_spikes(b, post_spikes, step);
        }
        for (int32_t pre : pre_spikes) {
            State state = source_at(sources[pre], step);
            code.on_pre(state, step * dt, 0.0);
            sources[pre].take(state);
            sources[pre].last = step;
        }
        dendrites.at(step).clear();
    }

    void persist(Checkpoint& checkpoint) override {
        Base::persist(checkpoint);
        dendrites.persist(checkpoint);
        checkpoint.keep(w);
        checkpoint.keep(own);
        checkpoint.keep(sources);
        for (Block& block : blocks) {
            checkpoint.keep(block.log);
            checkpoint.keep(block.newest);
            checkpoint.keep(block.targets);
            checkpoint.keep(block.seen);
        }
    }

private:
    void update_all() override {
#pragma omp parallel for schedule(static)
        for (int b = 0; b < rows.blocks; b++) empty_log(b);
    }

    void update(int64_t synapse) override {
        for (int b = 0; b < rows.blocks; b++) catch_up(rows.row_of(synapse), b);
    }

    State source_at(const Source& cell, int step) const {
        State state{};
        cell.give(state);
        code.advance_pre(state, pre_decay(step - cell.last));
        return state;
    }

    void log_spikes(int b, const std::vector<int32_t>& cells, int step) {
        Block& block = blocks[b];
        const int first = b * rows.block_size;
        for (auto at = std::lower_bound(cells.begin(), cells.end(), first); at != cells.end(); at++) {
            const int index = *at - first;
            if (index >= rows.block_size) break;
            Target& cell = block.targets[index];
            State state{};
            cell.give(state);
            code.advance_post(state, post_decay(step - cell.last));
            Spike spike{};
            spike.take(state, cell.last);
            spike.step = step;
            spike.earlier = block.newest[index];
            block.newest[index] = block.log.size();
            block.log.push_back(spike);
            code.on_post(state, step * dt, 0.0);
            cell.take(state);
            cell.last = step;
        }
    }

    void empty_log(int b) {
        for (int pre = 0; pre < rows.sources; pre++) catch_up(pre, b);
        blocks[b].log.clear();
        std::fill(blocks[b].newest.begin(), blocks[b].newest.end(), -1);
        std::fill(blocks[b].seen.begin(), blocks[b].seen.end(), 0);
    }

    // How many spikes a target has missed is random, and a branch on it would be mispredicted half the
    // time. So list each target's newest unseen spike, then the one before it, and so on, without
    // branching; the list read backwards has every synapse's spikes in order of time.
    int list_replays(Block& block, const uint16_t* targets, int length, int32_t seen) {
        const auto room_for = [&](size_t count) {
            if (block.replays.size() <= count) block.replays.resize(2 * count + 1);
            return block.replays.data();
        };
        Replay* replays = room_for(length);
        const int32_t* const newest = block.newest.data();
        const Spike* const log = block.log.data();
        size_t count = 0;
#pragma GCC unroll 4
        for (int k = 0; k < length; k++) {
            const int32_t spike = newest[targets[k]];
            replays[count] = {k, spike};
            count += spike >= seen;
        }
        for (size_t first = 0, last = count; first < last; first = last, last = count) {
            replays = room_for(count + last - first);
            for (size_t n = first; n < last; n++) {
                const Replay earlier{replays[n].synapse, log[replays[n].spike].earlier};
                replays[count] = earlier;
                count += earlier.spike >= seen;
            }
        }
        return count;
    }

    void catch_up(int pre, int b) {
        Block& block = blocks[b];
        const int32_t seen = block.seen[pre];
        if (size_t(seen) == block.log.size()) return;
        block.seen[pre] = block.log.size();
        const size_t piece = rows.piece(pre, b);
        const int64_t first = rows.start[piece];
        const int count = list_replays(block, rows.target.data() + first, rows.length(piece), seen);
        // Local copies tell the compiler that storing a weight changes none of these.
        const Replay* const replays = block.replays.data();
        const Spike* const log = block.log.data();
        const Source cell = sources[pre];
        const auto on_post = code.on_post;
        Weight* const weights = w.data() + first;
        for (int n = count - 1; n >= 0; n--) {
            const Spike& spike = log[replays[n].spike];
            State state = source_at(cell, spike.step);
            spike.give(state);
            act(on_post, state, weights, first, replays[n].synapse, spike.step, std::max(cell.last, spike.previous_step()));
        }
    }

    void transmit(int pre, int b, int step) {
        const size_t piece = rows.piece(pre, b);
        const int64_t first = rows.start[piece];
        const int length = rows.length(piece);
        const uint16_t* const targets = rows.target.data() + first;
        const Target* const cells = blocks[b].targets.data();
        double* const received = inbox + b * rows.block_size;
        const State arriving = source_at(sources[pre], step);
        const int32_t last = sources[pre].last;
        const auto on_pre = code.on_pre;
        Weight* const weights = w.data() + first;
        for (int k = 0; k < length; k++) {
            const Target& cell = cells[targets[k]];
            State state = arriving;
            cell.give(state);
            code.advance_post(state, post_decay(step - cell.last));
            received[targets[k]] += weights[k];
            act(on_pre, state, weights, first, k, step, std::max(last, cell.last));
        }
    }

    // Runs one of the rule's handlers on synapse k of a row, whose previous spike came at step `last`.
    template <class Handler>
    __attribute__((always_inline)) void act(const Handler& handler, State& state, Weight* weights, int64_t first, int k, int step, int last) {
        state.hs_rule_w = weights[k];
        if constexpr (Layout::has_own) {
            own[first + k].give(state);
            code.advance_synapse(state, own_decay(step - last));
        }
        handler(state, step * dt, last * dt);
        weights[k] = state.hs_rule_w;
        if constexpr (Layout::has_own) own[first + k].take(state);
    }

    Cells &source, &target;
    const Rows rows;
    double* const inbox;
    const double dt;
    const Code code;
    const Decay<decltype(Code::pre_factors)> pre_decay;
    const Decay<decltype(Code::post_factors)> post_decay;
    const Decay<decltype(Code::synapse_factors)> own_decay;
    const int dendritic_delay = integer(Base::name + ".dendritic_delay");
    // Emptying the log costs a pass over every synapse, which is small beside replaying eight spikes on each.
    const size_t log_limit = 8 * size_t(rows.block_size);
    DelayLine dendrites{dendritic_delay};
    Array<Weight> w;
    Array<typename Layout::Own> own;
    std::vector<Source> sources;
    std::vector<Block> blocks;
};

template <class A, class B, class C, class D, class E, class F, class G, class H> struct RuleCode {
    A on_pre;
    B on_post;
    C pre_factors;
    D advance_pre;
    E post_factors;
    F advance_post;
    G synapse_factors;
    H advance_synapse;
};
template <class... Parts> RuleCode(Parts...) -> RuleCode<Parts...>;

}  // namespace hs
