// A population's schedule, spike record, runaway guard and axonal delays.
#pragma once
#include "control.h"
#include "signal.h"

namespace hs {

// Spikes on their way, filed under the step at which they arrive.
class DelayLine {
public:
    explicit DelayLine(int longest) : slots(longest + 1) {}
    void send(int arrival, int32_t cell) { at(arrival).push_back(cell); }
    std::vector<int32_t>& at(int step) { return slots[step % slots.size()]; }
    void persist(Checkpoint& checkpoint, int cells) { checkpoint.keep_indices(slots, cells); }
    bool in_order() const {
        return std::all_of(slots.begin(), slots.end(), [](auto& slot) { return std::is_sorted(slot.begin(), slot.end()); });
    }

private:
    std::vector<std::vector<int32_t>> slots;
};

class Cells : public Component {
public:
    // `spikespace` is Brian2's: the cells that fired in this step, and in its last place how many.
    Cells(const std::string& name, int size, double* level, const int32_t* spikespace)
        : name(name), size(size), level(level), spikespace(spikespace), counts(size), recent(size) {
        std::copy(base.begin(), base.end(), level);
    }

    const int32_t* begin() const { return spikespace; }
    const int32_t* end() const { return spikespace + spikespace[size]; }
    const std::vector<int32_t>& arriving(int step) { return axons.at(step); }

    void send_spikes(int step) {
        for (int32_t cell : *this) {
            axons.send(step + delay[cell], cell);
            too_fast += recent[cell]++ == spike_limit;
            const int32_t row[] = {step, cell};
            if (recorded) unwritten.insert(unwritten.end(), row, row + 2);
        }
    }

    void between_steps(int step) override {
        // A runaway is slow to simulate, so it is stopped as soon as this window is sure to count as one.
        if (too_fast >= runaway_cells)
            stop_unstable("runaway " + name + " " + std::to_string(step) + " " + std::to_string(too_fast));
        if (step > 0) axons.at(step - 1).clear();
        const int64_t before = next;
        double* const switched = signal.empty() ? level : held.data();
        for (; next < int64_t(switch_step.size()) && switch_step[next] <= step; next++) {
            const double value = switch_level[next];
            for (int64_t k = set_start[which[next]]; k < set_start[which[next] + 1]; k++)
                switched[set_cell[k]] = std::isnan(value) ? base[set_cell[k]] : value;
        }
        if (!signal.empty()) signal.play(step, next != before, held, level);
        if (unwritten.size() > 1 << 16) write();
    }

    void check(int) override {
        if (too_fast >= runaway_cells) return;
        too_fast = 0;
        for (int cell = 0; cell < size; cell++) {
            counts[cell] += recent[cell];
            recent[cell] = 0;
        }
    }

    void finish() override {
        write();
        record.sync();
        save(name + ".counts.npy", counts.data(), size);
    }

    void persist(Checkpoint& checkpoint) override {
        write();
        record.persist(checkpoint);
        axons.persist(checkpoint, size);
        checkpoint.keep(next);
        checkpoint.require(0 <= next && next <= int64_t(switch_step.size()));
        checkpoint.keep(held);
        checkpoint.keep(counts);
        checkpoint.keep(recent);
        checkpoint.keep(too_fast);
    }

    const std::string name;
    const int size;
    const std::vector<int32_t> delay = load<int32_t>(text("wiring") + "/" + name + ".delay_steps.npy");

private:
    void write() {
        record.add(unwritten.data(), unwritten.size());
        unwritten.clear();
    }

    double* const level;
    const int32_t* const spikespace;
    const bool recorded = integer(name + ".hs_record");
    const std::vector<double> base = load<double>(name + ".base.npy"), switch_level = load<double>(name + ".level.npy");
    const std::vector<int64_t> switch_step = load<int64_t>(name + ".step.npy"),
                               which = load<int64_t>(name + ".which.npy"),
                               set_start = load<int64_t>(name + ".set_start.npy");
    const std::vector<int32_t> set_cell = load<int32_t>(name + ".set_cell.npy");
    Signal signal{name};
    // The levels without the signal.
    std::vector<double> held = signal.empty() ? std::vector<double>() : base;
    DelayLine axons{*std::max_element(delay.begin(), delay.end())};
    Record record{name + ".spikes"};
    const int64_t spike_limit = integer(name + ".hs_spike_limit");
    const int64_t runaway_cells = std::min<int64_t>(integer("runaway_cells"), size);
    int64_t next = 0, too_fast = 0;
    std::vector<int64_t> counts;
    std::vector<int32_t> recent, unwritten;
};

// Fills a spikespace with the cells for which `crossed` holds. Few do, so a vector test skips most of them.
template <class Test>
void find_spikes(int size, int32_t* spikespace, const Test crossed) {
    constexpr int stride = 32;
    struct alignas(128) Found {
        int first, count;
    };
    static std::vector<Found> shares(team().size);
    Found* const found = shares.data();
    team().share(size, [=](const int first, const int last, int thread) {
        int count = 0, cell = first;
        const auto collect = [&](int until) {
            for (int k = cell; k < until; k++) {
                spikespace[first + count] = k;
                count += crossed(k);
            }
        };
        for (; cell + stride <= last; cell += stride) {
            int64_t any = 0;
#pragma omp simd reduction(| : any)
            for (int k = 0; k < stride; k++) any |= crossed(size_t(cell) + k);
            if (any) collect(cell + stride);
        }
        collect(last);
        found[thread] = {first, count};
    });
    int total = found[0].count;
    for (int thread = 1; thread < team().size; thread++)
        for (int k = 0; k < found[thread].count; k++) spikespace[total++] = spikespace[found[thread].first + k];
    spikespace[size] = total;
}

}  // namespace hs
