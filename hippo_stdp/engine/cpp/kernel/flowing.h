// Plastic synapses whose rule also changes between spikes.
//
// Nothing is done to a synapse until an event or a pass visits it. The visit first advances it over the gap since the
// last one, by the statements of engine/flows. An arriving spike visits a row. A spike of a target visits its column,
// which is a list of places in the rows. What depends only on the target is stepped once for each cell.
#pragma once
#include <array>
#include <utility>

#include "rows.h"
#include "rule.h"
#include "series.h"

namespace hs {

// Some statements, as code(fields, moment). The masks say which fields they read and which they write.
template <uint64_t read, uint64_t written, class Code>
struct Lines {
    static constexpr uint64_t reads = read, writes = written;
    Code code;
};
template <uint64_t read, uint64_t written, class Code>
Lines<read, written, Code> lines(Code code) {
    return {code};
}

// The fields are all that the statements see of one synapse, in this order: its weight, its other variables, those of
// its source and those of its target, the sums over the target's inputs, its terms of those, the variables of the
// target cell itself, the factors by which its own traces and its source's decay, those for the time since the last
// pass, and then the single ones.
template <int Own, int Pre, int Post, int Sums, int Looks, int OwnFactors, int PreFactors, int PassFactors>
struct Fields {
    static constexpr int own = Own, pre = Pre, post = Post, sums = Sums, own_factors = OwnFactors, pre_factors = PreFactors;
    static constexpr int first_pre = own, first_post = first_pre + pre, first_sum = first_post + post, first_term = first_sum + sums;
    static constexpr int first_look = first_term + sums, first_factor = first_look + Looks, first_pre_factor = first_factor + own_factors;
    static constexpr int pass_factors = PassFactors, elapsed = first_pre_factor + pre_factors + pass_factors;
    static constexpr int last = elapsed + 1, target = last + 1, open = target + 1, sent = open + 1, count = sent + 1;
    static_assert(count < 64);
    static constexpr uint64_t range(int first, int stop) { return (uint64_t(1) << stop) - (uint64_t(1) << first); }
};

// `turned` is the field that asks for a visit, or -1. `terms` are those that can change, and `look` reads the target
// cell's own variables. The rest are as in engine/flows/statements.py.
template <class A, class B, class C, class D, class E, class F, class G, class H, class I, class J, class K>
struct FlowCode {
    int turned;
    A factors;
    B advance_pre;
    C opening;
    D while_open;
    E advance;
    F terms;
    G all_terms;
    H of_sums;
    I look;
    J cell_step;
    K cell_gather;
};
template <class... Parts>
FlowCode(int, Parts...) -> FlowCode<Parts...>;

template <class Shape, class Code>
class FlowingRows {
public:
    using Values = std::array<double, Shape::count>;
    struct Moment {
        int step;
        double time;
        std::array<double, Shape::pass_factors> since_pass;
    };
    struct Source {
        std::array<double, Shape::pre> values;
        int64_t visited;
    };

    // Fields for many synapses or cells side by side, so that the statements can run on vectors of them.
    static constexpr int batch = 256, lanes = 16;
    struct alignas(64) Batch {
        double fields[Shape::count][batch + lanes];
    };
    struct Lane {
        double* first;
        HS_INLINE double& operator[](int field) const { return first[field * (batch + lanes)]; }
    };

    // All that changes, except the weights. Each thread keeps the sources for itself.
    struct State {
        Array<double> own;
        std::vector<Array<Source>> sources;
        Array<Batch> cells;
        Array<int32_t> visited;
        std::array<Array<double>, Shape::sums> running, shown;
    };

    FlowingRows(const Rows& rows, int targets, double* weights, double* inbox, Code code, double dt, int interval, int start)
        : rows(rows), targets(targets), code(code), dt(dt), interval(interval), w(weights), inbox(inbox), scratch(rows.threads),
          table(interval + 1), column_start(targets + 2), columns(rows.size()) {
        state.own.resize(rows.size() * stored);
        state.sources.assign(rows.threads, Array<Source>(rows.count, Source{{}, start}));
        state.cells.resize((targets + batch - 1) / batch);
        state.visited.assign(targets, start);
        for (auto& totals : state.running) totals.resize(targets);
        state.shown = state.running;
        for (int steps = 0; steps <= interval; steps++) {
            Values values{};
            values[Shape::elapsed] = steps * dt;
            code.factors.code(values, Moment{});
            std::copy_n(values.begin() + Shape::first_factor, table[steps].size(), table[steps].begin());
        }
        each_synapse([&](int, int64_t, int64_t, int target) { column_start[target + 2]++; });
        for (int cell = 0; cell < targets; cell++) column_start[cell + 2] += column_start[cell + 1];
        each_synapse([&](int row, int64_t first, int64_t k, int target) { columns[column_start[target + 1]++] = {row, int32_t(k - first)}; });
    }

    // Calls visit(row, first synapse of its piece, synapse, target).
    template <class Visit>
    void each_synapse(Visit visit) const {
        for (int row = 0; row < rows.count; row++)
            for (int b = 0; b < rows.blocks; b++)
                for (int64_t first = rows.start[rows.piece(row, b)], k = first; k < rows.start[rows.piece(row, b) + 1]; k++)
                    visit(row, first, k, b * rows.block_size + rows.target[k]);
    }

    Moment at(int step) const {
        Moment now{step, step * dt};
        const auto& factors = table[(step + interval - 1) % interval + 1];
        std::copy(factors.end() - Shape::pass_factors, factors.end(), now.since_pass.begin());
        return now;
    }
    Lane cell(size_t target) const { return {const_cast<double*>(state.cells[target / batch].fields[0]) + target % batch}; }
    int first_cell(int thread) const { return std::min<int64_t>(targets, int64_t(rows.first_block(thread)) * rows.block_size); }

    // An event of some rows, for this thread's targets. With no list, the rows are the first `count`.
    template <bool is_pass, class Event>
    void on_rows(const Event& event, const int32_t* listed, int count, int thread, int step) {
        for (int b = rows.first_block(thread); b < rows.first_block(thread + 1); b++) visit_rows<is_pass>(event, listed, count, b, thread, at(step));
        on_sources(event, listed, count, thread, step);
    }

    // The part of that event which changes the variables of the rows' own cells.
    template <class Event>
    void on_sources(const Event& event, const int32_t* listed, int count, int thread, int step) {
        const Moment now = at(step);
        Array<Source>& sources = state.sources[thread];
        for (int n = 0; n < count; n++) {
            Source& source = sources[listed ? listed[n] : n];
            Values values{};
            source_at(source, step, values);
            event.code(values, now);
            for (int k = 0; k < Shape::pre; k++) source.values[k] = unless_tiny(values[Shape::first_pre + k]);
            source.visited = step;
        }
    }

    // Delivers the spikes of some rows, and leaves their synapses as they are.
    template <class Send>
    __attribute__((noinline)) void send(const Send lines, const int32_t* listed, int count, int thread, int step) {
        const Moment now = at(step);
        for (int b = rows.first_block(thread); b < rows.first_block(thread + 1); b++)
            for (int n = 0; n < count; n++) {
                if (n + 1 < count) fetch(rows.piece(listed[n + 1], b));
                const size_t piece = rows.piece(listed[n], b), first_target = b * rows.block_size;
                const uint16_t* const their = rows.target.data();
                Values source{};
                source_at(state.sources[thread][listed[n]], step, source);
#pragma GCC unroll 4
                for (int64_t k = rows.start[piece], end = rows.start[piece + 1]; k < end; k++) {
                    Values values = source;
                    load_synapse<Send::reads>(values, k);
                    load_target<Send::reads>(values, first_target + their[k]);
                    lines.code(values, now);
                    inbox[first_target + their[k]] += values[Shape::sent];
                }
            }
    }

    // A test answers in the field `open`.
    template <class Test>
    HS_INLINE bool holds(const Test& test, int target, int step) const {
        Values values{};
        load_target<Test::reads>(values, target);
        test.code(values, Moment{step, step * dt});
        return values[Shape::open] != 0;
    }

    template <class Test>
    bool any_cell(const Test test, int thread, int step) {
        int64_t found = 0;
        each_batch(thread, [&](Batch& cells, int first, int begin, int end) {
            if (found) return;
            if constexpr (Test::reads & Shape::range(Shape::first_look, Shape::first_factor))
                for (int k = begin; k < end; k++) code.look.code(Lane{cells.fields[0] + k}, first + k);
            run(test, cells, begin, end, at(step));
            found = any_set(cells.fields[Shape::open], begin, end);
        });
        return found;
    }

    // For a test that reads only the synapse's own variables.
    template <class Test>
    bool any_synapse(const Test& test) const {
        int64_t found = 0;
        for (int64_t k = 0; Test::writes && k < int64_t(rows.size()); k++) {
            Values values{};
            load_synapse<Test::reads>(values, k);
            test.code(values, Moment{});
            found |= values[Shape::open] != 0;
        }
        return found;
    }

    // Whether any synapse has been written since this was last asked.
    bool was_written() {
        bool any = false;
        for (Scratch& space : scratch) any |= !std::exchange(space.untouched, true);
        return any;
    }

    // An event of some targets, given in order, of which this thread takes its own.
    template <bool visiting, class Event, class Choice>
    void on_cells(const Event& event, Choice visits, const int32_t* listed, int count, int thread, int step) {
        const int32_t* const end = listed + count;
        for (auto at = std::lower_bound(listed, end, first_cell(thread)); at != end && *at < first_cell(thread + 1); at++) {
            if constexpr (visiting)
                if (visits(*at)) visit_column(event, *at, thread, step);
            on_cell(event, *at, step);
        }
    }

    // Takes this thread's targets from the step before to this one.
    void step_cells(int thread, int step) {
        each_batch(thread, [&](Batch& cells, int first, int begin, int end) {
            if constexpr (decltype(code.cell_step)::writes) {
                for (int k = begin; k < end; k++) code.look.code(Lane{cells.fields[0] + k}, first + k);
                run(code.cell_step, cells, begin, end, at(step - 1));
            }
            if (code.turned >= 0 && any_set(cells.fields[code.turned], begin, end))
                for (int k = begin; k < end; k++)
                    if (cells.fields[code.turned][k]) visit_column(Nothing{}, first + k, thread, step - 1);
            run(code.cell_gather, cells, begin, end, at(step));
        });
    }

    // Brings all of this thread's synapses up to the step, and adds up their sums anew. Unless it is `visiting`, it
    // takes them to be up to date already, except at the targets for which the test `needs` holds.
    template <class Event, class Test>
    void pass(const Event& event, const Test& needs, bool visiting, int thread, int step) {
        for (int target = first_cell(thread); target < first_cell(thread + 1); target++)
            each_sum([&](int sum) HS_INLINE { state.running[sum][target] = 0; });
        if constexpr (Test::writes)
            for (int target = first_cell(thread); !visiting && target < first_cell(thread + 1); target++)
                if (holds(needs, target, step)) visit_column(Nothing{}, target, thread, step);
        if (visiting) on_rows<true>(event, nullptr, rows.count, thread, step);
        else on_sources(event, nullptr, rows.count, thread, step);
        for (int target = first_cell(thread); target < first_cell(thread + 1); target++) {
            on_cell(event, target, step);
            for (int k = Shape::first_post; k < Shape::first_sum; k++) cell(target)[k] = unless_tiny(cell(target)[k]);
        }
    }

    // The statements see a sum as it was when the step began, as they do in Brian2.
    void show_sums(int thread) {
        const int first = first_cell(thread), count = first_cell(thread + 1) - first;
        each_sum([&](int sum) { std::copy_n(state.running[sum].begin() + first, count, state.shown[sum].begin() + first); });
        if constexpr (decltype(code.of_sums)::writes) {
            Shown cell{};
            for (int sum = 0; sum < Shape::sums; sum++) cell.sums[sum] = state.shown[sum].data();
            const auto of_sums = code.of_sums.code;
#pragma GCC ivdep
            for (int k = first; k < first + count; k++) of_sums(Shown{cell.sums, k}, Moment{});
        }
    }

    // For synapses that are up to date.
    void add_up(int step) {
        if constexpr (Shape::sums > 0)
            each_synapse([&](int row, int64_t, int64_t k, int target) {
                Values values{};
                load<decltype(code.all_terms)::reads>(values, k, state.sources[0][row], target, step);
                code.all_terms.code(values, at(step));
                for (int sum = 0; sum < Shape::sums; sum++) state.running[sum][target] += values[Shape::first_term + sum];
            });
        state.shown = state.running;
    }

    // What a visit would find. The synapse itself stays as it is, so reading it cannot change the run.
    Values read(int64_t synapse, int step) const {
        const size_t piece = rows.piece_of(synapse);
        const Source& source = state.sources[0][piece / rows.blocks];
        Values values{};
        load<Shape::range(0, Shape::sent)>(values, synapse, source, piece % rows.blocks * rows.block_size + rows.target[synapse], step);
        code.opening.code(values, at(step));
        if (values[Shape::open]) code.while_open.code(values, at(step));
        code.advance.code(values, at(step));
        return values;
    }

    // The variables of a synapse, besides its weight.
    static constexpr int stored = Shape::own - 1;
    const Rows& rows;
    const int targets;
    const Code code;
    const double dt;
    const int interval;
    State state;

private:
    // The event of a visit that only brings synapses up to date.
    struct Nothing {
        static constexpr uint64_t reads = 0, writes = 0;
        template <class Fields>
        void code(Fields&&, const Moment&) const {}
    };
    struct Place {
        int32_t row, offset;
    };
    // Some synapses of one row, from `first` on, which have the places in a batch from `at` on.
    struct Part {
        int64_t first;
        int at, length;
    };
    // The sums of one target, as fields.
    struct Shown {
        std::array<double*, Shape::sums> sums;
        int cell;
        HS_INLINE double& operator[](int field) const { return sums[field - Shape::first_sum][cell]; }
    };
    struct Scratch {
        Batch values, opened;
        double terms_before[Shape::sums + 1][batch];
        int64_t synapses[batch];
        Part parts[batch];
        bool untouched = false;
    };

    using Open = decltype(Code::while_open);
    template <class Event>
    static constexpr uint64_t read_by = decltype(Code::opening)::reads | Open::reads | decltype(Code::advance)::reads | decltype(Code::terms)::reads | Event::reads;
    template <class Event>
    static constexpr uint64_t written_by = decltype(Code::opening)::writes | Open::writes | decltype(Code::advance)::writes | Event::writes;

    // Calls act(field) for the fields from `first` up to `stop` that are in the mask, with no test left at run time.
    template <uint64_t mask, int first, int stop, class Act>
    HS_INLINE static void each_field(Act act) {
        if constexpr (first < stop) {
            if constexpr (mask >> first & 1) act(first);
            each_field<mask, first + 1, stop>(act);
        }
    }

    // For the sums whose terms can change.
    template <class Act>
    HS_INLINE static void each_sum(Act act) {
        each_field<decltype(Code::terms)::writes, Shape::first_term, Shape::first_look>([&](int field) HS_INLINE { act(field - Shape::first_term); });
    }

    template <class Fields>
    HS_INLINE void source_at(const Source& source, int step, Fields&& to) const {
        Values values{};
        for (int k = 0; k < Shape::pre; k++) values[Shape::first_pre + k] = source.values[k];
        for (int k = 0; k < Shape::pre_factors; k++) values[Shape::first_pre_factor + k] = table[step - source.visited][Shape::own_factors + k];
        code.advance_pre.code(values, Moment{});
        for (int k = Shape::first_pre; k < Shape::first_post; k++) to[k] = values[k];
    }

    template <uint64_t mask, class Fields>
    HS_INLINE void load_synapse(Fields&& to, int64_t synapse) const {
        each_field<mask, 0, 1>([&](int) HS_INLINE { to[0] = w[synapse]; });
        each_field<mask, 1, Shape::own>([&](int k) HS_INLINE { to[k] = state.own[synapse * stored + k - 1]; });
    }

    template <uint64_t mask, class Fields>
    HS_INLINE void load_target(Fields&& to, size_t target) const {
        const Lane from = cell(target);
        each_field<mask, Shape::first_post, Shape::first_sum>([&](int k) HS_INLINE { to[k] = from[k]; });
        each_field<mask, Shape::first_sum, Shape::first_term>([&](int k) HS_INLINE { to[k] = state.shown[k - Shape::first_sum][target]; });
        if constexpr (mask & Shape::range(Shape::first_look, Shape::first_factor)) code.look.code(to, target);
        if constexpr (mask >> Shape::target & 1) to[Shape::target] = int(target);
    }

    template <uint64_t mask, class Fields>
    HS_INLINE void load_gap(Fields&& to, int last, int step) const {
        each_field<mask, Shape::first_factor, Shape::first_pre_factor>([&](int k) HS_INLINE { to[k] = table[step - last][k - Shape::first_factor]; });
        if constexpr (mask >> Shape::elapsed & 1) to[Shape::elapsed] = (step - last) * dt;
        if constexpr (mask >> Shape::last & 1) to[Shape::last] = last;
    }

    template <uint64_t mask, class Fields>
    HS_INLINE void load(Fields&& to, int64_t synapse, const Source& source, int target, int step) const {
        load_synapse<mask>(to, synapse);
        if constexpr (mask & Shape::range(Shape::first_pre, Shape::first_post)) source_at(source, step, to);
        load_target<mask>(to, target);
        load_gap<mask>(to, std::max<int>(source.visited, state.visited[target]), step);
    }

    template <uint64_t mask, bool is_pass>
    HS_INLINE void store(Lane from, int64_t synapse) {
        each_field<mask, 0, 1>([&](int) HS_INLINE { w[synapse] = from[0]; });
        each_field<mask, 1, Shape::own>([&](int k) HS_INLINE { state.own[synapse * stored + k - 1] = is_pass ? unless_tiny(from[k]) : from[k]; });
    }

    template <class Some>
    __attribute__((noinline)) static void run(const Some some, Batch& values, const int begin, const int end, const Moment now) {
        if constexpr (Some::writes) {
            double* const first = values.fields[0];
#pragma omp simd simdlen(lanes)
            for (int k = begin; k < end; k++) some.code(Lane{first + k}, now);
        }
    }

    // Runs a visit on a loaded batch. Each synapse's term of a sum is then what the visit has added to it.
    template <bool is_pass, class Event>
    void work(const Event& event, Scratch& space, int count, const Moment& now) {
        auto& fields = space.values.fields;
        space.untouched = false;
        const int whole = (count + lanes - 1) & -lanes;
        if constexpr (Shape::sums > 0 && !is_pass) {
            run(code.terms, space.values, 0, whole, now);
            each_sum([&](int sum) { std::copy_n(fields[Shape::first_term + sum], whole, space.terms_before[sum]); });
        }
        run(code.opening, space.values, 0, whole, now);
        if constexpr (Open::writes) work_on_open(space, count, now);
        run(code.advance, space.values, 0, whole, now);
        run(event, space.values, 0, whole, now);
        run(code.terms, space.values, 0, whole, now);
        each_sum([&](int sum) {
            for (int k = 0; k < whole && !is_pass; k++) fields[Shape::first_term + sum][k] -= space.terms_before[sum][k];
        });
    }

    // Open gates take most of the arithmetic, and few synapses have one. So those few are first put side by side.
    __attribute__((noinline)) void work_on_open(Scratch& space, int count, const Moment& now) {
        auto &all = space.values.fields, &some = space.opened.fields;
        uint16_t places[batch];
        int open = 0;
        for (int k = 0; k < count; k++) places[open] = k, open += all[Shape::open][k] != 0;
        if (!open) return;
        for (int k = 0; k < open; k++) each_field<Open::reads, 0, Shape::count>([&](int field) HS_INLINE { some[field][k] = all[field][places[k]]; });
        run(code.while_open, space.opened, 0, (open + lanes - 1) & -lanes, now);
        for (int k = 0; k < open; k++) each_field<Open::writes, 0, Shape::count>([&](int field) HS_INLINE { all[field][places[k]] = some[field][k]; });
    }

    template <bool is_pass, class Event>
    __attribute__((noinline)) void visit_rows(const Event& event, const int32_t* listed, int count, int b, int thread, const Moment& now) {
        constexpr uint64_t reads = read_by<Event>, writes = written_by<Event>;
        Scratch& space = scratch[thread];
        double* const fields = space.values.fields[0];
        const size_t first_target = b * rows.block_size;
        const int step = now.step;
        const uint16_t* const all_targets = rows.target.data();
        const int32_t* const visited = state.visited.data() + first_target;
        int32_t last[batch];
        int filled = 0, parts = 0;
        const auto finish = [&] {
            work<is_pass>(event, space, filled, now);
            for (const Part* part = space.parts; part < space.parts + parts; part++) {
                double* const from = fields + part->at;
                const int64_t first = part->first;
                const int length = part->length;
#pragma GCC ivdep
                for (int k = 0; k < length; k++) store<writes, is_pass>({from + k}, first + k);
#pragma GCC unroll 4
                for (int k = 0; k < length; k++) {
                    const size_t target = first_target + all_targets[first + k];
                    if constexpr (writes >> Shape::sent & 1) inbox[target] += Lane{from + k}[Shape::sent];
                    each_sum([&](int sum) HS_INLINE { state.running[sum][target] += Lane{from + k}[Shape::first_term + sum]; });
                }
            }
            filled = parts = 0;
        };
        for (int n = 0; n < count; n++) {
            const int row = listed ? listed[n] : n;
            if (listed && n + 1 < count) fetch(rows.piece(listed[n + 1], b));
            const int row_visited = state.sources[thread][row].visited;
            Values source{};
            source_at(state.sources[thread][row], step, source);
            for (int64_t first = rows.start[rows.piece(row, b)], end = rows.start[rows.piece(row, b) + 1]; first < end;) {
                const int length = std::min<int64_t>(batch - filled, end - first);
                double* const to = fields + filled;
#pragma GCC ivdep
                for (int k = 0; k < length; k++) {
                    load_synapse<reads>(Lane{to + k}, first + k);
                    each_field<reads, Shape::first_pre, Shape::first_post>([&](int field) HS_INLINE { Lane{to + k}[field] = source[field]; });
                }
                // One field at a time, because stores that follow each other in memory are the quicker ones.
                const uint16_t* const their = all_targets + first;
                each_field<reads, Shape::first_sum, Shape::first_term>([&](int field) HS_INLINE {
                    gather(state.shown[field - Shape::first_sum].data() + first_target, their, length, &Lane{to}[field]);
                });
                gather(visited, their, length, last);
                constexpr uint64_t others = reads & ~Shape::range(Shape::first_sum, Shape::first_term);
                for (int k = 0; k < length; k++) load_target<others>(Lane{to + k}, first_target + their[k]);
#pragma GCC ivdep
                for (int k = 0; k < length; k++) load_gap<reads>(Lane{to + k}, std::max(row_visited, last[k]), step);
                space.parts[parts++] = {first, filled, length};
                first += length, filled += length;
                if (filled == batch) finish();
            }
        }
        if (filled) finish();
    }

    template <class Event>
    __attribute__((noinline)) void visit_column(const Event& event, const int target, int thread, const int step) {
        constexpr uint64_t reads = read_by<Event>;
        Scratch& space = scratch[thread];
        double* const fields = space.values.fields[0];
        const Source* const sources = state.sources[thread].data();
        const int b = target / rows.block_size, visited = state.visited[target];
        Values own{};
        load_target<reads>(own, target);
        for (int64_t first = column_start[target], end = column_start[target + 1]; first < end; first += batch) {
            const int count = std::min<int64_t>(batch, end - first);
            const Place* const places = columns.data() + first;
            for (int k = 0; k < count; k++) {
                const int64_t synapse = space.synapses[k] = rows.start[rows.piece(places[k].row, b)] + places[k].offset;
                __builtin_prefetch(w + synapse);
                if constexpr (stored > 0) __builtin_prefetch(state.own.data() + synapse * stored);
            }
            const auto share = [&](int field) HS_INLINE { std::fill_n(space.values.fields[field], count, own[field]); };
            each_field<reads, Shape::first_post, Shape::first_term>(share);
            each_field<reads, Shape::first_look, Shape::first_factor>(share);
            each_field<reads, Shape::target, Shape::open>(share);
            for (int k = 0; k < count; k++) {
                const Source& source = sources[places[k].row];
                if constexpr (reads & Shape::range(Shape::first_pre, Shape::first_post)) source_at(source, step, Lane{fields + k});
                load_gap<reads>(Lane{fields + k}, std::max<int>(source.visited, visited), step);
                load_synapse<reads>(Lane{fields + k}, space.synapses[k]);
            }
            work<false>(event, space, count, at(step));
            for (int k = 0; k < count; k++) store<written_by<Event>, false>({fields + k}, space.synapses[k]);
            each_sum([&](int sum) {
                double total = state.running[sum][target];
                for (int k = 0; k < count; k++) total += space.values.fields[Shape::first_term + sum][k];
                state.running[sum][target] = total;
            });
        }
        state.visited[target] = step;
    }

    template <class Event>
    void on_cell(const Event& event, int target, int step) {
        Values values{};
        load_target<Event::reads>(values, target);
        event.code(values, at(step));
        each_field<Event::writes, Shape::first_post, Shape::first_sum>([&](int k) HS_INLINE { cell(target)[k] = values[k]; });
    }

    // Calls act(cells, the first cell of that batch, begin, end) on this thread's targets.
    template <class Act>
    void each_batch(int thread, Act act) {
        for (int begin = first_cell(thread), end = first_cell(thread + 1), first = begin / batch * batch; first < end; first += batch)
            act(state.cells[first / batch], first, std::max(begin - first, 0), std::min(end - first, batch));
    }

    template <class T>
    HS_INLINE static void gather(const T* __restrict from, const uint16_t* places, int count, T* __restrict to) {
        int k = 0;
        for (; k + 4 <= count; k += 4) {
            const T __attribute__((vector_size(4 * sizeof(T)))) four = {from[places[k]], from[places[k + 1]], from[places[k + 2]], from[places[k + 3]]};
            std::memcpy(to + k, &four, sizeof four);
        }
        for (; k < count; k++) to[k] = from[places[k]];
    }

    static bool any_set(const double* values, int begin, int end) {
        int64_t found = 0;
        for (int k = begin; k < end; k++) found |= values[k] != 0;
        return found;
    }

    void fetch(size_t piece) const {
        const int64_t first = rows.start[piece], length = std::min(rows.length(piece), batch);
        prefetch(rows.target.data() + first, length);
        prefetch(w + first, length);
        prefetch(state.own.data() + first * stored, length * stored);
    }

    double *const w, *const inbox;
    Array<Scratch> scratch;
    // The factors for each gap, which is never longer than the interval.
    Array<std::array<double, Shape::own_factors + Shape::pre_factors + Shape::pass_factors>> table;
    std::vector<int64_t> column_start;
    Array<Place> columns;
};

}  // namespace hs
