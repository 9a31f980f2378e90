#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cochat/detail/answer_socket.hpp>
#include <functional>
#include <memory>
#include <optional>

#include "base/namespaces.hpp"

namespace cochat::server {

/// Tells when a caller has gone, and consumes nothing that it sends. Use it on its executor.
class HangUpWatch : public std::enable_shared_from_this<HangUpWatch> {
 public:
  /// Calls `on_gone` at most once. `socket` must last until then, or until `stop()`.
  static std::shared_ptr<HangUpWatch> start(detail::AnswerSocket& socket,
                                            const asio::any_io_executor& executor,
                                            std::function<void()> on_gone);

  HangUpWatch(detail::AnswerSocket& socket, asio::any_io_executor executor,
              std::function<void()> on_gone)
      : socket_(&socket), executor_(std::move(executor)), on_gone_(std::move(on_gone)) {}

  void stop();

 private:
  void wait_for_bytes();
  void check(boost::system::error_code error);

  detail::AnswerSocket* socket_;
  asio::any_io_executor executor_;
  std::function<void()> on_gone_;  // Empty once it is over.
  asio::cancellation_signal cancel_;
  std::optional<asio::steady_timer> probe_;
};

}  // namespace cochat::server
