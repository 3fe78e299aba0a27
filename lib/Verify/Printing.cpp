#include "Verify/Printing.h"

#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <cfloat>

namespace ckpt {
namespace {

namespace json = llvm::json;

const Difference *firstLayerIn(const Judgement &judgement) {
  auto found =
      llvm::find_if(judgement.differences, [](auto &each) { return each.kind == "layer"; });
  return found == judgement.differences.end() ? nullptr : &*found;
}

void printList(raw_ostream &out, StringRef heading, size_t size,
               function_ref<std::string(size_t)> line) {
  constexpr size_t most = 20;
  if (size > 0)
    out << heading << ":\n";
  for (size_t i = 0; i < std::min(size, most); ++i)
    out << "  " << printable(line(i)) << '\n';
  if (size > most)
    out << "  and " << size - most << " more, which --json lists\n";
}

json::Value pathValue(StringRef path) { return path.empty() ? "" : textOrNull(path); }

/// JSON has no infinity.
void addErrors(json::Object &object, std::optional<Distance> distance) {
  auto finite = [](double error) { return error <= DBL_MAX ? error : DBL_MAX; };
  object["max_absolute_error"] = distance ? json::Value(finite(distance->absolute)) : nullptr;
  object["max_relative_error"] = distance ? json::Value(finite(distance->relative)) : nullptr;
}

json::Object toJson(const Judgement::Level &level) {
  json::Object object{{"total", level.total}, {"checked", level.checked}};
  addErrors(object, level.distance);
  return object;
}

} // namespace

void printJudgement(raw_ostream &out, const Request &files, const Engine &engine,
                    const Judgement &judgement, ExitStatus status) {
  bool whole = judgement.unchecked.findings().empty();
  out << printable(files.input) << " and " << printable(files.output)
      << (status == Refused ? " are not equivalent\n"
          : whole           ? " are equivalent\n"
                            : " are equivalent in all that was checked\n");
  out << "  device: " << printable(engine.deviceName)
      << (engine.device == "cuda" ? ", TF32 off" : "") << ", with PyTorch " << engine.release
      << '\n';
  if (!judgement.inferred.empty())
    out << "  inferred: " << printable(llvm::join(judgement.inferred, " ")) << '\n';
  std::vector<std::string> passes;
  for (const Finding &edit : judgement.edits.findings())
    if (!llvm::is_contained(passes, edit.pass))
      passes.push_back(edit.pass);
  if (!passes.empty())
    out << "  expected edits: " << printable(listSome(passes)) << '\n';
  for (const std::string &line : summarize(judgement))
    out << "  " << line << '\n';
  printList(out, "not checked", judgement.unchecked.findings().size(),
            [&](size_t i) { return oneLine(judgement.unchecked.findings()[i]); });
  printList(out, "differences", judgement.differences.size(), [&](size_t i) {
    return placeOf(judgement.differences[i]) + ": " + describe(judgement.differences[i]);
  });
  if (const Difference *first = firstLayerIn(judgement))
    out << "the first layer that differs is " << printable(placeOf(*first)) << '\n';
}

void printJudgementAsJson(raw_ostream &out, const Request &files, const Engine &engine,
                          const Judgement &judgement, ExitStatus status) {
  json::Array differences, inferred;
  for (const Difference &difference : judgement.differences) {
    json::Object object{{"kind", difference.kind},
                        {"path", pathValue(difference.path)},
                        {"message", textOrNull(difference.message)}};
    addErrors(object, difference.distance);
    differences.push_back(std::move(object));
  }
  for (const std::string &option : judgement.inferred)
    inferred.push_back(textOrNull(option));
  json::Object tensors = toJson(judgement.tensors), layers = toJson(judgement.layers);
  tensors["bytes"] = judgement.bytes;
  tensors["cast"] = judgement.castTensors;
  tensors["computed"] = judgement.computedTensors;
  const Difference *first = firstLayerIn(judgement);
  layers["first_different"] = first ? pathValue(first->path) : nullptr;
  json::Value result = json::Object{{"schema_version", jsonSchema},
                                    {"status", status == Done      ? "equivalent"
                                               : status == Refused ? "different"
                                                                   : "incomplete"},
                                    {"a", textOrNull(files.input)},
                                    {"b", textOrNull(files.output)},
                                    {"device", engine.device},
                                    {"device_name", textOrNull(engine.deviceName)},
                                    {"torch", textOrNull(engine.release)},
                                    {"inferred", std::move(inferred)},
                                    {"edits", toJson(judgement.edits)},
                                    {"tensors", std::move(tensors)},
                                    {"rules", toJson(judgement.recomputed)},
                                    {"layers", std::move(layers)},
                                    {"optimizers", toJson(judgement.optimizers)},
                                    {"schedulers", toJson(judgement.schedulers)},
                                    {"behaviour", toJson(judgement.outputs)},
                                    {"differences", std::move(differences)},
                                    {"unchecked", toJson(judgement.unchecked)}};
  writeJson(out, result);
}

void reportDifferences(const Judgement &judgement, size_t most, const Twine &heading,
                       Report &report) {
  for (const Difference &difference : ArrayRef(judgement.differences).take_front(most)) {
    Finding &finding = report.error(heading + ": " + describe(difference));
    finding.path = finding.path.value_or(difference.path);
    if (difference.kind == "dtype")
      finding.help = "if the cast was meant, say so, as with --pass='cast{to=float16}'";
    else if (difference.kind.starts_with("only-in"))
      finding.help = "if passes or rules made the second file, give the same options here";
  }
}

} // namespace ckpt
