#pragma once

#include <cochat/config.hpp>
#include <cochat/error.hpp>
#include <cochat/request.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/request_encoder.hpp"
#include "transport/request.hpp"

namespace cochat::backends {

/// Makes the HTTP requests for one server. Throws an `Error` of kind `invalid_request`.
class Endpoint {
 public:
  explicit Endpoint(const ClientConfig& config);

  /// Where calls go that have no headers or deployment of their own.
  const transport::Target& usual() const noexcept { return *usual_; }
  transport::Request chat(ChatRequest&& request, const Headers& headers, bool is_streamed) const;
  transport::Request models(const Headers& headers) const;

  /// `error` without any credential of `target`, and with advice where the fix is a setting.
  Error explain(const Error& error, const transport::Target& target) const;

 private:
  std::shared_ptr<const transport::Target> target_for(const std::string& path,
                                                      const Headers& headers) const;

  transport::Url base_;
  bool is_azure_;
  std::string model_;
  Headers headers_;
  std::optional<transport::Url> proxy_;
  std::shared_ptr<const transport::Target> usual_;
  protocol::RequestStyle style_;
};

/// Sets the `Authorization` header, unless `token` is empty.
void set_bearer(Headers& headers, std::string_view token);

}  // namespace cochat::backends
