// Every float stays a float, except for two kinds.
//
// - An operand: only multiplies in halves read it, and they would round it anyway.
// - An activation: it comes from such a multiply or from a normalization, through functions that
//   grow in proportion, and goes on to another in the same way. It already has a half's error.
//
// This runs after fusion, so it decides only about what reaches memory.
#include <algorithm>

#include "plugin/compiler/growth.hpp"
#include "plugin/compiler/passes.hpp"

namespace embercl {
namespace {

enum class Use {
  operand,     // Of a multiply in halves.
  passed_on,   // In proportion, to the reader's output.
  summarized,  // By a plain sum, mean or maximum.
  normalized,  // By statistics of its own.
  exact,       // In any other way.
};

struct Reading {
  Use use;
  size_t reader;
};

struct Role {
  std::vector<Reading> readings;
  bool is_activation = true;  // Until a writer shows otherwise.
  bool is_stream = false;     // Sums gather in it, and only copies of it are normalized.

  bool has(Use use) const { return std::ranges::count(readings, use, &Reading::use) > 0; }
};

bool standardizes(const Primitive& primitive) {
  const Normalize* normalize = primitive.as<Normalize>();
  return normalize != nullptr && (normalize->kind == Normalize::Kind::standardize ||
                                  normalize->kind == Normalize::Kind::root_mean_square);
}

Use use_of_inputs(const Primitive& primitive) {
  if (primitive.in_halves) return Use::operand;
  return primitive.as<Pool>() != nullptr ? Use::passed_on : Use::exact;
}

Use use_by_source(const Primitive& primitive) {
  const Reduce* reduce = primitive.as<Reduce>();
  if (!grows_in_proportion(primitive.source))
    return reduce != nullptr ? Use::normalized : Use::exact;
  if (standardizes(primitive)) return Use::normalized;
  using enum Reduce::Kind;
  const bool is_plain =
      reduce != nullptr && (reduce->kind == sum || reduce->kind == max || reduce->kind == min);
  return is_plain ? Use::summarized : Use::exact;
}

class HalfChoice {
 public:
  explicit HalfChoice(PrimitiveGraph& graph) : graph_(graph), roles_(graph.buffers.size()) {}

  void run() {
    std::vector<Primitive>& primitives = graph_.primitives;
    for (size_t i = 0; i < primitives.size(); ++i) note_readings(i);
    for (size_t id = 0; id < roles_.size(); ++id) {
      roles_[id].is_activation = may_change(BufferId(id));
      roles_[id].is_stream = is_normalized_aside(roles_[id]);
    }
    for (const Primitive& primitive : primitives) note_writer(primitive);
    // Whether a value is passed on to halves is known once its readers are done.
    for (auto primitive = primitives.rbegin(); primitive != primitives.rend(); ++primitive) {
      if (!becomes_half(primitive->output.buffer)) continue;
      Buffer& buffer = graph_.buffers[primitive->output.buffer];
      buffer.type = DataType::f16;
      buffer.stands_in = true;
    }
    for (Primitive& primitive : primitives) update_types(primitive);
  }

 private:
  bool may_change(BufferId id) const {
    const Buffer& buffer = graph_.buffers[id];
    return buffer.allows_halves && buffer.role == Buffer::Role::temporary &&
           buffer.type == DataType::f32 && !buffer.known;
  }

  void note_readings(size_t index) {
    const Primitive& primitive = graph_.primitives[index];
    for (const View& view : primitive.inputs)
      roles_[view.buffer].readings.push_back({use_of_inputs(primitive), index});
    const auto note = [&](const Expr& expr, Use use) {
      for (const Term* term : terms_of(expr)) {
        if (term->view.buffer < 0) continue;
        // What is broadcast is small beside its reader: a statistic, a gate or a mask.
        roles_[term->view.buffer].readings.push_back(
            {repeats_elements(term->view) ? Use::exact : use, index});
      }
    };
    if (primitive.source) note(primitive.source, use_by_source(primitive));
    note(primitive.tail, grows_in_proportion(primitive.tail) ? Use::passed_on : Use::exact);
  }

  static bool is_normalized_aside(const Role& role) {
    return role.has(Use::normalized) && role.readings.front().reader != role.readings.back().reader;
  }

  bool adds_to_stream(const Expr& tail) const {
    std::vector<const Term*> addends{tail.get()};
    for (size_t i = 0; i < addends.size(); ++i) {
      const Term& term = *addends[i];
      if (term.op == Op::load && term.view.buffer >= 0 && roles_[term.view.buffer].is_stream)
        return true;
      if (term.op != Op::add && term.op != Op::subtract) continue;
      for (const Expr& input : term.inputs) {
        if (std::ranges::count(addends, input.get()) == 0) addends.push_back(input.get());
      }
    }
    return false;
  }

  bool gives_activation(const Primitive& primitive) const {
    if (!grows_in_proportion(primitive.tail)) return false;
    if (primitive.in_halves || standardizes(primitive)) return true;
    if (primitive.as<Map>() == nullptr && primitive.as<Pool>() == nullptr) return false;
    return std::ranges::any_of(views_read(primitive), [&](const View& view) {
      return roles_[view.buffer].is_activation && !repeats_elements(view);
    });
  }

  void note_writer(const Primitive& primitive) {
    Role& role = roles_[primitive.output.buffer];
    role.is_activation = role.is_activation && gives_activation(primitive);
    role.is_stream = role.is_stream || adds_to_stream(primitive.tail);
  }

  bool becomes_half(BufferId id) const {
    const Role& role = roles_[id];
    if (!may_change(id)) return false;
    const auto all = [&](const auto& holds) { return std::ranges::all_of(role.readings, holds); };
    if (all([](const Reading& reading) { return reading.use == Use::operand; })) return true;
    if (!role.is_activation || role.is_stream || role.has(Use::exact)) return false;
    return role.has(Use::operand) || all([&](const Reading& reading) {
             const Primitive& reader = graph_.primitives[reading.reader];
             if (reading.use == Use::normalized) return standardizes(reader);
             return reading.use == Use::summarized ||
                    graph_.buffers[reader.output.buffer].stands_in;
           });
  }

  void update_types(Primitive& primitive) const {
    change_views(primitive, [&](View view) {
      if (view.buffer >= 0) view.type = graph_.buffers[view.buffer].type;
      return view;
    });
  }

  PrimitiveGraph& graph_;
  std::vector<Role> roles_;  // By buffer.
};

}  // namespace

void choose_halves(PrimitiveGraph& graph) {
  if (std::ranges::any_of(graph.primitives, &Primitive::in_halves)) HalfChoice(graph).run();
}

}  // namespace embercl
