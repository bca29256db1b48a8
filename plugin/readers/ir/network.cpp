#include "plugin/readers/ir/network.hpp"

#include <algorithm>
#include <optional>
#include <pugixml.hpp>

#include "base/error.hpp"
#include "plugin/readers/limits.hpp"

namespace embercl::ir {
namespace {

// Bounds the recursion into branches. The parser and this walk use no stack.
struct DepthCheck : pugi::xml_tree_walker {
  bool for_each(pugi::xml_node& /*node*/) override {
    check_count(size_t(depth()), limits::xml_nesting, "levels of XML elements");
    return true;
  }
};

void load_document(pugi::xml_document& document, std::string_view xml) {
  check_count(xml.size(), limits::xml_bytes, "bytes of XML");
  check_count(std::ranges::count(xml, '<'), limits::xml_tags, "XML tags");
  const pugi::xml_parse_result result = document.load_buffer(xml.data(), xml.size());
  if (result.status == pugi::status_out_of_memory) throw std::bad_alloc();
  if (!result) {
    const std::string_view before = xml.substr(0, size_t(result.offset));
    fail(ErrorKind::invalid_model, "its XML is damaged or cut short: {} (at line {})",
         lower_case(result.description()), std::ranges::count(before, '\n') + 1);
  }
  DepthCheck check;
  document.traverse(check);
}

int64_t integer_of(const pugi::xml_node& element, const char* attribute) {
  const pugi::xml_attribute found = element.attribute(attribute);
  if (!found) fail(ErrorKind::invalid_model, "a <{}> has no \"{}\"", element.name(), attribute);
  return parse_integer(found.value(), attribute);
}

std::vector<Port> read_ports(const pugi::xml_node& list) {
  std::vector<Port> ports;
  for (const pugi::xml_node& element : list.children("port")) {
    Port port{integer_of(element, "id"), parse_type(element.attribute("precision").value())};
    port.names = element.attribute("names").value();
    for (const pugi::xml_node& extent : element.children("dim")) {
      port.extents.push_back(parse_extent(extent.child_value()));
      check_count(port.extents.size(), limits::rank, "dimensions");
    }
    ports.push_back(std::move(port));
  }
  return ports;
}

Cut read_cut(const pugi::xml_node& entry) {
  const auto integer_or = [&](const char* attribute, int64_t fallback) {
    return entry.attribute(attribute).empty() ? fallback : integer_of(entry, attribute);
  };
  return {integer_of(entry, "axis"), integer_or("start", 0), integer_or("end", -1),
          integer_or("stride", 1), integer_or("part_size", 1)};
}

// Where each id is in its list.
using Positions = std::map<int64_t, size_t>;

Positions positions_of(const std::vector<Port>& ports) {
  Positions positions;
  for (const Port& port : ports) {
    if (!positions.emplace(port.id, positions.size()).second) {
      fail(ErrorKind::invalid_model, "two ports have the id {}", port.id);
    }
  }
  return positions;
}

std::optional<size_t> position_of(const Positions& positions, int64_t id) {
  const auto found = positions.find(id);
  return found == positions.end() ? std::nullopt : std::optional(found->second);
}

class NetworkReader {
 public:
  explicit NetworkReader(const pugi::xml_node& root) {
    for (const pugi::xml_node& element : root.child("layers").children("layer")) {
      check_count(layers_.size() + 1, limits::nodes, "layers");
      add_layer(element);
    }
    for (const pugi::xml_node& edge : root.child("edges").children("edge")) connect(edge);
    for (size_t index = 0; index < entries_.size(); ++index) collect_inputs(index);
  }

  Network take() { return {std::move(layers_)}; }

 private:
  struct Entry {
    std::vector<Port> inputs;
    Positions input_positions;
    Positions output_positions;
    std::vector<std::optional<Source>> sources;
  };

  static Branch read_branch(const pugi::xml_node& body, const pugi::xml_node& port_map) {
    Branch branch{NetworkReader(body).take()};
    for (const pugi::xml_node& entry : port_map.children()) {
      const bool is_input = std::string_view(entry.name()) == "input";
      if (!is_input && std::string_view(entry.name()) != "output") continue;
      const int64_t id = integer_of(entry, "internal_layer_id");
      const int64_t port = integer_of(entry, "external_port_id");
      const std::string_view purpose = entry.attribute("purpose").value();
      if (purpose == "current_iteration") branch.counter = id;
      if (purpose == "execution_condition") branch.condition = id;
      if (port < 0) continue;
      if (is_input) {
        branch.inputs[id] = port;
        if (!entry.attribute("axis").empty()) branch.input_cuts[id] = read_cut(entry);
      } else {
        branch.outputs[port] = id;
        if (!entry.attribute("axis").empty()) branch.output_cuts[port] = read_cut(entry);
      }
    }
    return branch;
  }

  void add_layer(const pugi::xml_node& element) {
    const auto text = [&](const char* name) { return element.attribute(name).value(); };
    Layer layer{integer_of(element, "id"), text("name"), text("type"), text("version"),
                text("output_names")};
    if (const auto [twin, is_new] = positions_.emplace(layer.id, layers_.size()); !is_new) {
      fail(ErrorKind::invalid_model, "the {} and the {} have the same id",
           layers_[twin->second].describe(), layer.describe());
    }
    Entry& entry = entries_.emplace_back();
    try {
      for (const pugi::xml_attribute& attribute : element.child("data").attributes()) {
        layer.data.set(attribute.name(), attribute.value());
      }
      entry.inputs = read_ports(element.child("input"));
      entry.sources.resize(entry.inputs.size());
      layer.outputs = read_ports(element.child("output"));
      entry.input_positions = positions_of(entry.inputs);
      entry.output_positions = positions_of(layer.outputs);
      if (layer.type == "If") {
        layer.branches.push_back(
            read_branch(element.child("then_body"), element.child("then_port_map")));
        layer.branches.push_back(
            read_branch(element.child("else_body"), element.child("else_port_map")));
      } else if (layer.type == "Loop" || layer.type == "TensorIterator") {
        Branch& body = layer.branches.emplace_back(
            read_branch(element.child("body"), element.child("port_map")));
        for (const pugi::xml_node& edge : element.child("back_edges").children("edge"))
          body.back_edges[integer_of(edge, "to-layer")] = integer_of(edge, "from-layer");
      }
    } catch (const Error& error) {
      fail(error.kind(), "the {}: {}", layer.describe(), error.what());
    }
    layers_.push_back(std::move(layer));
  }

  void connect(const pugi::xml_node& edge) {
    const int64_t from_id = integer_of(edge, "from-layer");
    const int64_t to_id = integer_of(edge, "to-layer");
    const std::optional<size_t> from = position_of(positions_, from_id);
    const std::optional<size_t> to = position_of(positions_, to_id);
    if (!from || !to) {
      const auto end = [&](const std::optional<size_t>& layer, int64_t id) {
        return layer ? "the " + layers_[*layer].describe() : sprint("the missing layer {}", id);
      };
      fail(ErrorKind::invalid_model, "an edge leads from {} to {}", end(from, from_id),
           end(to, to_id));
    }
    const auto find_port = [&](size_t layer, const Positions& ports, const char* key) {
      const std::optional<size_t> port = position_of(ports, integer_of(edge, key));
      if (!port) {
        fail(ErrorKind::invalid_model, "an edge has {}=\"{}\", but the {} has no such port", key,
             integer_of(edge, key), layers_[layer].describe());
      }
      return *port;
    };
    const size_t output = find_port(*from, entries_[*from].output_positions, "from-port");
    std::optional<Source>& source =
        entries_[*to].sources[find_port(*to, entries_[*to].input_positions, "to-port")];
    if (source) {
      fail(ErrorKind::invalid_model, "two edges lead to port {} of the {}",
           integer_of(edge, "to-port"), layers_[*to].describe());
    }
    source = {*from, output};
  }

  void collect_inputs(size_t index) {
    const Entry& entry = entries_[index];
    for (size_t port = 0; port < entry.inputs.size(); ++port) {
      const std::optional<Source>& source = entry.sources[port];
      if (!source) {
        fail(ErrorKind::invalid_model, "no edge leads to port {} of the {}", entry.inputs[port].id,
             layers_[index].describe());
      }
      layers_[index].inputs.push_back(*source);
    }
  }

  Positions positions_;
  std::vector<Entry> entries_;
  std::vector<Layer> layers_;  // One for each entry.
};

}  // namespace

std::string Layer::describe() const { return sprint("{} layer \"{}\" (id {})", type, name, id); }

Network parse_network(std::string_view xml) {
  pugi::xml_document document;
  load_document(document, xml);
  const pugi::xml_node root = document.document_element();
  if (lower_case(root.name()) != "net") {
    fail(ErrorKind::invalid_model, "it is an XML file, but not OpenVINO IR: its root is <{}>",
         root.name());
  }
  const int64_t version = integer_of(root, "version");
  if (version != 10 && version != 11) {
    fail(ErrorKind::unsupported, "it is IR version {}, and only 10 and 11 can be read{}", version,
         version < 10 ? ". Convert the original model again, with `ovc`" : "");
  }
  if (!root.child("pre-process").first_child().empty()) {
    fail(ErrorKind::unsupported, "its <pre-process> section is not supported");
  }
  return NetworkReader(root).take();
}

}  // namespace embercl::ir
