// The layers of an IR file as they are written, with their edges resolved.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/shape.hpp"
#include "plugin/readers/ir/attributes.hpp"

namespace embercl::ir {

struct Port {
  int64_t id = 0;
  DataType type = DataType::undefined;
  Shape extents;      // -1 where open. Empty for a scalar, and also where the rank is open.
  std::string names;  // With commas between.
};

// An output port, by its position in `Network::layers` and in `Layer::outputs`.
struct Source {
  size_t layer = 0;
  size_t port = 0;
};

struct Branch;

struct Layer {
  int64_t id = 0;
  std::string name;
  std::string type;
  std::string version;       // Such as "opset8".
  std::string output_names;  // Of a Result, where the file says which names belong to the model.
  Attributes data;
  std::vector<Source> inputs;
  std::vector<Port> outputs;
  std::vector<Branch> branches;  // Of an If: then, else. Of a Loop or TensorIterator: its body.

  // Such as `Convolution layer "stem" (id 4)`, for messages.
  std::string describe() const;
};

// Layers and ports are in the order of the file, whatever their ids. As in OpenVINO, that decides
// which is the first input or output, of the model and of a layer.
struct Network {
  std::vector<Layer> layers;
};

// How a loop takes an input apart, or puts an output together, with a part for each iteration.
struct Cut {
  int64_t axis = 0;
  int64_t start = 0;
  int64_t end = -1;
  int64_t stride = 1;
  int64_t part_size = 1;
};

struct Branch : Network {
  std::map<int64_t, int64_t> inputs;  // The id of each Parameter, and the layer's input that it is.
  std::map<int64_t, int64_t>
      outputs;  // In the order of the layer's outputs, the id of each Result.

  // The rest is for loops.
  std::map<int64_t, Cut> input_cuts;  // These two have keys of `inputs` and of `outputs`.
  std::map<int64_t, Cut> output_cuts;
  std::map<int64_t, int64_t> back_edges;  // For a Parameter, the Result that it is next time.
  std::optional<int64_t> counter;         // The Parameter that numbers the iterations.
  std::optional<int64_t> condition;       // The Result that says whether to go on.
};

// Throws on bad XML, an IR version other than 10 and 11, and edges that do not fit the ports.
Network parse_network(std::string_view xml);

}  // namespace embercl::ir
