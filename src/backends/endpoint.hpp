#pragma once

#include <cochat/config.hpp>
#include <cochat/error.hpp>
#include <cochat/request.hpp>
#include <string>
#include <string_view>

#include "protocol/request_encoder.hpp"
#include "transport/request.hpp"

namespace cochat::backends {

/// Makes the HTTP requests for one server. Throws an `Error` of kind `invalid_request`.
class Endpoint {
 public:
  explicit Endpoint(const ClientConfig& config);

  const transport::Url& base() const noexcept { return base_; }
  transport::Request chat(ChatRequest request, const Headers& headers, bool is_streamed) const;
  transport::Request models(const Headers& headers) const;

  /// `error` without any credential of `request`, and with advice where the fix is a setting.
  Error explain(const Error& error, const transport::Request& request) const;

 private:
  transport::Request request_for(const std::string& path, const Headers& headers) const;

  transport::Url base_;
  bool is_azure_;
  std::string model_;
  Headers headers_;
  protocol::RequestStyle style_;
};

/// Sets the `Authorization` header, unless `token` is empty.
void set_bearer(Headers& headers, std::string_view token);

}  // namespace cochat::backends
