#include "Infer/Infer.h"

#include "Data/Element.h"
#include "Data/Evaluate.h"
#include "Data/Operation.h"
#include "Driver/Request.h"
#include "Formats/Open.h"
#include "Infer/ByStructure.h"
#include "Infer/ByValue.h"
#include "Infer/Classes.h"
#include "Infer/Draft.h"
#include "Rules/Keys/KeySpace.h"
#include "Rules/Optimizers/Slots.h"
#include "Support/ScratchFile.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

#include <future>

namespace ckpt {
namespace {

using namespace infer;

/// The tensors of the largest model in the graph.
Expected<Weights> weightsOf(Graph &graph) {
  Weights largest;
  for (Node *model : TRY(modelsIn(graph))) {
    Weights weights;
    for (const KeyEntry &entry : TRY(KeySpace::of(model)).entries)
      if (const Tensor *tensor = tensorOf(entry.value)) {
        if (entry.key.find_first_of(StringRef("{}\0", 3)) != std::string::npos ||
            llvm::is_contained(llvm::split(entry.key, '.'), ""))
          return fail("no pattern can name the key {0}", quote(entry.key));
        weights.push_back({entry.key, Shape(tensor->shape), tensor->dtype, tensor});
      }
    if (weights.size() > largest.size())
      largest = std::move(weights);
  }
  return largest;
}

bool hasValues(const Weights &weights) {
  return llvm::all_of(weights, [](const Weight &each) { return each.tensor->storage(); });
}

Error takeFingerprints(Weights &weights, const Elements &elements) {
  for (Weight &each : weights)
    TRY(within(quote(each.key), elements.takeFingerprint(each)));
  return Error::success();
}

/// As the text form writes a state dict. `valueAt` gives the elements of each tensor.
std::string spell(const Weights &weights, function_ref<double(const Weight &, int64_t)> valueAt) {
  std::vector<std::string> entries;
  llvm::DenseMap<const Tensor *, size_t> labels;
  for (const Weight &each : weights) {
    std::vector<std::string> values;
    for (int64_t at = 0; at < countOf(each.shape); ++at) {
      double value = valueAt(each, at);
      std::string &text = values.emplace_back(formatted("{0}", llvm::format("%.9g", value)));
      if (each.dtype->isFloat() && text.find_first_of(".en") == std::string::npos)
        text += ".0";
    }
    llvm::raw_string_ostream out(entries.emplace_back("\""));
    writeEscaped(out, each.key);
    out << "\": ";
    if (each.tensor &&
        llvm::count_if(weights, [&](auto &other) { return other.tensor == each.tensor; }) > 1) {
      auto [label, isNew] = labels.try_emplace(each.tensor, labels.size());
      out << '%' << label->second << (isNew ? " = " : "");
      if (!isNew)
        continue;
    }
    out << "tensor<" << typeName(each.shape, *each.dtype) << ">([" << llvm::join(values, ", ")
        << "])";
  }
  return "\"\"\"{\n    " + llvm::join(entries, ",\n    ") + " }\"\"\"";
}

class Inference {
public:
  explicit Inference(const AuthoringRequest &request) : request(request) {}

  Expected<ExitStatus> run() {
    Report remarks;
    for (auto [path, graph] : llvm::zip(request.files, std::array{&oldGraph, &newGraph})) {
      TRY(within(path, openGraph(*graph, path, remarks)));
      TRY(checkNotReplaced(request.output, graph->pathsRead(), "an input"));
    }
    bool hasNew = request.files.size() == 2;
    TRY(addClasses(hasNew ? draftFromInstances(oldGraph, newGraph)
                          : TRY(draftFromSource(oldGraph, request.env))));
    if (hasNew)
      TRY(addKeys());
    if (passes.empty())
      llvm::errs() << "infer: there is nothing to change\n";
    TRY(writeFile(request.output.empty() ? "-" : request.output, [&](raw_ostream &out) {
      out << "version 1\n" << passes;
      return Error::success();
    }));
    return hasGuesses ? NotChecked : Done;
  }

private:
  static constexpr StringRef warning =
      R"(warn "this draft has guesses or gaps; settle those that its comments name, then delete this line")";

  Error addClasses(ClassDraft made) {
    if (made.lines.empty())
      return Error::success();
    TRY(within("the draft cannot be applied to " + request.files[0], apply(made.lines, oldGraph)));
    if (made.guessed)
      made.lines.insert(made.lines.begin(), warning.str());
    hasGuesses = made.guessed;
    passes += "\n" + textOfPass("classes", "From the old classes to the new ones.", made.lines);
    llvm::errs() << formatted(
        "infer: {0} changes of classes and attributes are settled, and {1} are unsure\n",
        made.settled, made.guessed);
    return Error::success();
  }

  Error addKeys() {
    olds = TRY(within(request.files[0], weightsOf(oldGraph)));
    news = TRY(within(request.files[1], weightsOf(newGraph)));
    if (olds.empty() != news.empty())
      return fail("{0} holds no weights, but the other file does", request.files[news.empty()]);
    if (olds.empty())
      return classOf(oldGraph.saves[0]->root()) || !passes.empty()
                 ? Error::success()
                 : fail("neither file holds weights, or an object that was saved whole");
    TRY(pair());
    if (links.all.empty())
      return fail("no tensor of {0} fits any of {1}, so they seem to hold different models",
                  request.files[0], request.files[1]);
    draft = writeDraft(olds, news, links);
    std::string example = TRY(writeExample());
    Keys wrong = TRY(findWrongKeys());
    std::vector<std::string> lines =
        admit("unsure", wrong, news, "the statements below do not give what the new model holds");
    llvm::append_range(lines, draft.lines);
    llvm::StringSet<> guessed(llvm::from_range, wrong);
    for (const Link &link : links.all)
      for (const Weight *now : link.doubt.empty() ? ArrayRef<Weight *>() : ArrayRef(link.news))
        guessed.insert(now->key);
    size_t open = unpaired(news).size();
    if (open + guessed.size() > 0) {
      lines.emplace_back(warning);
      hasGuesses = true;
    }
    if (!example.empty())
      lines.push_back(example);
    if (!lines.empty())
      passes += "\n" + textOfPass("port", "From the old model's keys to the new one's.", lines);
    llvm::errs() << formatted("infer: of the {0} keys of the new model, {1} are settled by {2}, "
                              "{3} are guessed and {4} are unpaired\n",
                              news.size(), news.size() - open - guessed.size(),
                              isSameModel ? "their values" : "their shapes and names",
                              guessed.size(), open);
    if (size_t dropped = unpaired(olds).size())
      llvm::errs() << formatted(
          "infer: {0} keys of the old model have no place in the new one, and are dropped\n",
          dropped);
    if (!oldGraph.subjects()->optimizers.empty())
      llvm::errs() << formatted("infer: to port the optimizer too, apply the draft with {0}\n",
                                shellWord("--like=" + request.files[1]));
    return Error::success();
  }

  Error pair() {
    Vocabulary vocabulary = TRY(Vocabulary::builtIn());
    const DType &coarsest = coarsestOf(olds, news);
    Elements oldElements(oldGraph, coarsest), newElements(newGraph, coarsest);
    if (hasValues(olds) && hasValues(news)) {
      auto other =
          std::async(std::launch::async, [&] { return takeFingerprints(news, newElements); });
      Error own = within(request.files[0], takeFingerprints(olds, oldElements));
      TRY(llvm::joinErrors(std::move(own), within(request.files[1], other.get())));
      isSameModel = pairByValue(olds, news, oldElements, newElements, vocabulary, links);
    }
    size_t first = links.all.size();
    pairByStructure(olds, news, vocabulary, links);
    for (Link &link : llvm::drop_begin(links.all, isSameModel ? first : links.all.size()))
      if (link.isByValue = findArithmetic(link, oldElements, newElements); link.isByValue)
        link.doubt = link.news[0]->isUniform ? link.doubt : "";
      else if (link.doubt.empty())
        link.doubt = "the names and shapes fit, but unlike the rest it holds other values";
    return Error::success();
  }

  Error apply(ArrayRef<std::string> lines, Graph &graph) {
    if (llvm::all_of(lines, [](StringRef line) { return line.starts_with("//"); }))
      return Error::success();
    ScratchFile file;
    TRY(file.create());
    TRY(writeFile(file.path(), [&](raw_ostream &out) {
      return out << textOfPass("draft", "", lines), Error::success();
    }));
    Registry &registry = registries.emplace_back();
    Request applying{.ruleFiles = {file.path().str()}};
    Report report;
    TRY(loadRules(applying, registry));
    return runPlan(graph, TRY(makePlan(applying, registry, report)), registry, report);
  }

  /// Gives the tensors that the statements on keys make of a graph's.
  Expected<Weights> applyTo(Graph &graph) {
    // Whether an optimizer can follow is for `--like` to say.
    emptyOptimizers(graph);
    TRY(apply(draft.lines, graph));
    return weightsOf(graph);
  }

  Expected<std::string> writeExample() {
    constexpr size_t mostKeys = 100;
    if (draft.example.empty() || draft.example.size() > mostKeys ||
        llvm::any_of(draft.example, [](const Weight &each) { return !each.dtype->isReal(); }))
      return "";
    unsigned count = 0;
    std::string before = spell(draft.example, [&](const Weight &each, int64_t) {
      return each.dtype->category == DType::Category::Bool ? 1 : count++ % 100 + 1;
    });
    Graph graph;
    TRY(openText(graph, textOfValue(StringRef(before).trim('"'))));
    auto after = llvm::expectedToOptional(applyTo(graph));
    Elements elements(graph, *DType::named("float64"));
    return after ? R"(example "direction=up" )" + before + "\n    -> " +
                       spell(*after, [&](const Weight &each,
                                         int64_t at) { return elements.exact(each, at); })
                 : "";
  }

  /// Applies the draft to the old file, and compares every byte that is meant to be the same.
  Expected<Keys> findWrongKeys() {
    llvm::StringMap<const Tensor *> results;
    for (const Weight &each :
         TRY(within("the draft cannot be applied to " + request.files[0], applyTo(oldGraph))))
      results[each.key] = each.tensor;
    struct Check {
      const Weight *now;
      const Data *made = nullptr, *wanted = nullptr;
      bool fails = false;
    };
    std::vector<Check> checks;
    for (const Link &link : links.all)
      for (Weight *whole : link.news)
        for (const Weight *now :
             whole->members.empty() ? ArrayRef(whole) : ArrayRef(whole->members))
          if (const Tensor *made = results.lookup(now->key);
              !made || Shape(made->shape) != now->shape || made->dtype != now->dtype)
            checks.push_back({.now = now, .fails = true});
          else if (link.isByValue)
            checks.push_back({now, made->elements(oldGraph), now->tensor->elements(newGraph)});
    std::atomic<size_t> next = 0;
    auto work = [&]() -> Error {
      for (size_t at = 0; (at = next++) < checks.size();)
        if (Check &check = checks[at]; !check.fails)
          check.fails = !TRY(haveSameBytes(*check.made, *check.wanted, oldGraph.reads));
      return Error::success();
    };
    auto other = std::async(std::launch::async, work);
    Error own = work();
    TRY(llvm::joinErrors(std::move(own), other.get()));
    Keys wrong;
    for (const Check &check : checks)
      if (check.fails)
        wrong.push_back(check.now->key);
    return wrong;
  }

  const AuthoringRequest &request;
  /// A graph may keep the strings of the rules that have run on it.
  std::deque<Registry> registries;
  Graph oldGraph, newGraph;
  std::string passes;
  Weights olds, news;
  Links links;
  Draft draft;
  bool isSameModel = false, hasGuesses = false;
};

} // namespace

ExitStatus inferRules(const AuthoringRequest &request) {
  Expected<ExitStatus> status =
      request.files.size() == (request.env.empty() ? 2 : 1)
          ? Inference(request).run()
          : misuse("infer takes the old checkpoint, and either the new one or --env=PYTHON");
  return status ? *status : printFailure("ckpt-rules", status.takeError());
}

} // namespace ckpt
