#pragma once

#include <cochat/request.hpp>
#include <cstddef>
#include <vector>

namespace cochat::values {

/// A request that may have to be sent again. It copies no messages or tools that are as they were
/// read, since their sources hold those.
class KeptRequest {
 public:
  /// `request` is as it was afterwards.
  explicit KeptRequest(ChatRequest& request);

  ChatRequest copy() const;
  const std::string& model() const noexcept { return rest_.model; }
  /// That of the request, which is more than this holds.
  std::size_t weight() const noexcept { return weight_; }

 private:
  struct KeptMessage {
    JsonSource source;
    const Message* as_read;  ///< In the source. If it is null, the message is the next of `rest_`.
  };

  ChatRequest rest_;
  std::vector<KeptMessage> messages_;
  bool has_tools_as_read_;
  std::size_t weight_;
};

}  // namespace cochat::values
