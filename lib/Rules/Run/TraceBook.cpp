#include "Rules/Run/TraceBook.h"

#include "Support/Errors.h"

namespace ckpt {

const Trace *TraceBook::search(Trace::Subject subject) {
  auto family = families.find(Trace::kinOf(subject));
  if (family != families.end())
    for (const auto &known : family->second.traces)
      if (known->isKinOf(subject) && known->fits(subject)) {
        recent = {known.get(), recent[0]};
        return known.get();
      }
  return nullptr;
}

Expected<const Trace *> TraceBook::learn(Trace::Subject subject, const Graph &graph,
                                         function_ref<Expected<bool>(Trace *)> interpret) {
  constexpr size_t mostRecordings = 8;
  Trace::Kin kin = Trace::kinOf(subject);
  auto trace = kin.first && families[kin].recordings++ < mostRecordings
                   ? std::make_unique<Trace>(subject.value, graph)
                   : nullptr;
  if (!TRY(interpret(trace.get())))
    return nullptr;
  return families[kin].traces.emplace_back(std::move(trace)).get();
}

} // namespace ckpt
