#include "transport/net/resolver.hpp"

#include <algorithm>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <cochat/error.hpp>
#include <optional>

#include "async/wait_queue.hpp"
#include "base/errors.hpp"
#include "base/time.hpp"
#include "transport/net/connection.hpp"

namespace cochat::transport {
namespace {

asio::awaitable<std::vector<std::string>> ask_the_system(std::string host) {
  asio::ip::tcp::resolver resolver(co_await asio::this_coro::executor);
  boost::system::error_code error;
  const auto found = co_await resolver.async_resolve(
      host, "", asio::ip::resolver_base::flags(), asio::redirect_error(asio::use_awaitable, error));
  if (error) {
    // With no descriptor left, the system says that there is no such host. This says the truth.
    const asio::ip::tcp::socket probe(resolver.get_executor(), asio::ip::tcp::v4());
    throw boost::system::system_error(error);
  }
  std::vector<std::string> addresses;
  for (const auto& entry : found) addresses.push_back(entry.endpoint().address().to_string());
  co_return addresses;
}

/// With the families in turn, a broken IPv6 route costs one attempt and not many.
Resolver::Addresses in_order_to_try(const std::vector<std::string>& texts) {
  Resolver::Addresses addresses;
  for (const std::string& text : texts) addresses.push_back(asio::ip::make_address(text));
  if (addresses.empty()) throw boost::system::system_error(asio::error::host_not_found);
  for (auto next = addresses.begin() + 1; next < addresses.end(); ++next) {
    const bool wants_v6 = !(next - 1)->is_v6();
    const auto other =
        std::ranges::find(next, addresses.end(), wants_v6, &asio::ip::address::is_v6);
    if (other != addresses.end()) std::rotate(next, other, other + 1);
  }
  return addresses;
}

}  // namespace

struct Resolver::Entry {
  Clock::time_point expiry = end_of_time;  // That while the look-up runs.
  Addresses addresses;
  std::optional<Error> error;
  async::Latch done;
};

Resolver::Resolver(asio::any_io_executor executor, LookUp look_up)
    : executor_(std::move(executor)), look_up_(look_up ? std::move(look_up) : ask_the_system) {}

asio::awaitable<Resolver::Addresses> Resolver::resolve(std::string host) {
  boost::system::error_code is_name;
  const asio::ip::address numeric = asio::ip::make_address(host, is_name);
  if (!is_name) co_return Addresses(1, numeric);

  const asio::any_io_executor caller = co_await asio::this_coro::executor;
  const bool is_home = context_of(caller) == context_of(executor_);
  std::unique_lock lock(mutex_);
  std::erase_if(entries_,
                [now = Clock::now()](const auto& each) { return each.second->expiry <= now; });
  auto entry = std::make_shared<Entry>();
  bool is_new = true;
  if (is_home) {
    const auto [place, was_added] = entries_.try_emplace(host, entry);
    entry = place->second;
    is_new = was_added;
  }
  lock.unlock();

  if (is_new)
    asio::co_spawn(is_home ? executor_ : caller, run(shared_from_this(), host, entry),
                   asio::detached);
  co_await entry->done.wait();
  if (entry->error) throw *entry->error;
  co_return entry->addresses;
}

asio::awaitable<void> Resolver::run(std::shared_ptr<Resolver> self, std::string host,
                                    std::shared_ptr<Entry> entry) {
  const std::string what = "cannot find the host \"" + host + '"';
  try {
    entry->addresses = in_order_to_try(co_await self->look_up_(host));
  } catch (const boost::system::system_error& error) {
    entry->error = as_one_incident(connect_error(what, error.code(), "; check the base URL"));
  } catch (...) {
    const Error cause = Error::from(std::current_exception());
    entry->error.emplace(ErrorKind::connection, what + ": " + cause.what(), cause.details());
  }
  const std::lock_guard lock(self->mutex_);
  entry->expiry = Clock::now() + std::chrono::seconds(entry->error ? 0 : 5);
  entry->done.open();
}

}  // namespace cochat::transport
