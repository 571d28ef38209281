// Loading, probing and saving a plastic projection's weights, wherever they are stored.
#pragma once
#include "control.h"
#include "random.h"

namespace hs {

template <class Weight>
class Weights : public Component {
public:
    explicit Weights(const std::string& name) : name(name) {}

    void between_steps(int step) override {
        const bool last = step == control().stop;
        if (step == snapshot || last) {
            update_all(step);
            for (size_t k = 0; k < count; k++)
                if (!std::isfinite(w[k])) not_finite(name + ".w", step);
        }
        if (!probes.empty() && (last || (step - control().start) % probe_every == 0)) {
            for (int64_t synapse : probes) {
                update(synapse, step);
                const double value = w[synapse];
                samples.add(&value, 1);
            }
        }
        if (step == snapshot) save(name + ".snapshot.npy", w, count);
    }

    void finish() override {
        samples.sync();
        if (integer("save_weights")) save(name + ".final.npy", w, count);
    }

    void persist(Checkpoint& checkpoint) override { samples.persist(checkpoint); }

protected:
    // Bring stored weights up to the present, where the storage lets them lag.
    virtual void update_all(int) {}
    virtual void update(int64_t, int) {}

    void start_weights(Weight* storage, size_t synapses) {
        w = storage;
        count = synapses;
        if (has(name + ".weights")) {
            Reader reader(text(name + ".weights"));
            reader.holds<float>() ? read<float>(reader) : read<double>(reader);
        } else {
            std::fill(w, w + count, static_cast<Weight>(number(name + ".w0")));
        }
        if (has(name + ".shuffle_key") && !exists("checkpoint")) {
            const uint64_t key = integer(name + ".shuffle_key");
            for (uint64_t size = count; size > 1; size--) std::swap(w[size - 1], w[bits(key, 0, size) % size]);
        }
    }

    const std::string name;

private:
    // The file may be of the projection before its losses; the wiring then says which weights to keep.
    template <class Stored>
    void read(Reader& reader) {
        const size_t stored = reader.count<Stored>();
        const std::string marks = text("wiring") + "/" + name + ".kept.npy";
        const auto kept = stored != count && exists(marks) ? load<int8_t>(marks) : std::vector<int8_t>();
        if (stored != count && (kept.size() != stored || size_t(std::count(kept.begin(), kept.end(), 1)) != count))
            fail(text(name + ".weights") + " does not fit the network");
        std::vector<Stored> chunk(1 << 16);
        Weight* next = w;
        for (size_t done = 0; done < stored; done += chunk.size()) {
            chunk.resize(std::min(chunk.size(), stored - done));
            reader.read(chunk.data(), chunk.size());
            for (size_t k = 0; k < chunk.size(); k++)
                if (kept.empty() || kept[done + k] == 1) *next++ = chunk[k];
        }
    }

    Weight* w = nullptr;
    size_t count = 0;
    const int snapshot = integer("snapshot"), probe_every = integer("probe_every");
    const std::vector<int64_t> probes = load<int64_t>(name + ".probes.npy");
    Record samples{name + ".samples"};
};

// The weights and spike queues of an ordinary Brian2 Synapses object.
template <class Pathway>
class OrdinarySynapses : public Weights<double> {
public:
    OrdinarySynapses(const std::string& name, std::vector<double>& w, std::vector<Pathway*> pathways)
        : Weights(name), pathways(pathways), synapses(w.size()) {
        start_weights(w.data(), w.size());
    }

    void persist(Checkpoint& checkpoint) override {
        Weights::persist(checkpoint);
        for (Pathway* pathway : pathways)
            for (auto* queue : pathway->queue) {
                checkpoint.keep(queue->offset);
                checkpoint.require(size_t(queue->offset) < queue->queue.size());
                checkpoint.keep_indices(queue->queue, synapses);
            }
    }

private:
    std::vector<Pathway*> pathways;
    const int64_t synapses;
};

}  // namespace hs
