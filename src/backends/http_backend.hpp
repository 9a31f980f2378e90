#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <cochat/backend.hpp>
#include <cochat/config.hpp>
#include <memory>

namespace cochat::backends {

/// The backend of an OpenAI-compatible server.
std::shared_ptr<Backend> make_http_backend(const boost::asio::any_io_executor& executor,
                                           ClientConfig config);

}  // namespace cochat::backends
