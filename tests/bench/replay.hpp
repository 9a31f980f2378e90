#pragma once

#include <array>
#include <cstdio>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bench {

/// `data` as one SSE event in one HTTP chunk.
inline std::string frame(std::string_view data) {
  std::array<char, 32> start{};
  std::snprintf(start.data(), start.size(), "%zx\r\ndata: ", data.size() + 8);
  return std::string(start.data()).append(data).append("\n\n\r\n");
}

/// One provider's way of sending one kind of answer.
struct Shape {
  std::string opening;
  std::string finish;
  std::string usage;  ///< Not yet framed: it has the placeholders $count and $total.
  std::vector<std::string> cycle;
};

/// Reads each shape's file on first use. Its lines are `Shape`'s members, in order.
class Shapes {
 public:
  explicit Shapes(std::string folder) : folder_(std::move(folder)) {}

  const Shape& operator[](const std::string& name) {
    Shape& shape = shapes_[name];
    if (!shape.cycle.empty()) return shape;
    std::ifstream file(folder_ + '/' + name);
    for (std::string* line : {&shape.opening, &shape.finish, &shape.usage}) {
      std::getline(file, *line);
    }
    shape.opening = frame(shape.opening);
    shape.finish = frame(shape.finish);
    for (std::string line; std::getline(file, line);) shape.cycle.push_back(frame(line));
    if (shape.cycle.empty()) throw std::runtime_error("no shape is called " + name);
    return shape;
  }

 private:
  std::string folder_;
  std::map<std::string, Shape> shapes_;
};

/// The bytes of one response, an event at a time.
class Replay {
 public:
  Replay() = default;
  /// Starts the answer that `model` names, by appending its head and opening event to `out`.
  Replay(Shapes& shapes, const std::string& model, std::string& out) {
    std::array<char, 32> name{};
    if (std::sscanf(model.c_str(), "%31[a-z0-9_]-%ld-%ld", name.data(), &count_, &period_) != 3 ||
        count_ < 1) {
      throw std::runtime_error("the model " + model + " is not SHAPE-COUNT-PERIOD");
    }
    shape_ = &shapes[name.data()];
    out +=
        "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream; charset=utf-8\r\n"
        "Transfer-Encoding: chunked\r\nConnection: keep-alive\r\n\r\n";
    out += shape_->opening;
  }

  bool done() const { return sent_ == count_; }
  long period_ms() const { return period_; }

  /// Appends the next event, and after the last one the rest of the response.
  void append_next(std::string& out) {
    out += shape_->cycle[sent_++ % shape_->cycle.size()];
    if (!done()) return;
    std::string usage = shape_->usage;
    usage.replace(usage.find("$count"), 6, std::to_string(count_));
    usage.replace(usage.find("$total"), 6, std::to_string(count_ + prompt_tokens));
    out.append(shape_->finish).append(frame(usage)).append(frame("[DONE]")).append("0\r\n\r\n");
  }

 private:
  static constexpr long prompt_tokens = 9;

  const Shape* shape_ = nullptr;
  long count_ = 0;
  long sent_ = 0;
  long period_ = 0;
};

}  // namespace bench
