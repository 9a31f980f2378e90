#pragma once

#include <boost/asio/async_result.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/system/system_error.hpp>
#include <cochat/detail/generator_pull.hpp>
#include <cochat/detail/generator_state.hpp>
#include <cochat/generator_control.hpp>
#include <coroutine>
#include <exception>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

namespace cochat {
template <class T>
class async_generator;
}

namespace cochat::detail {

template <class T>
inline constexpr bool is_generator = false;
template <class T>
inline constexpr bool is_generator<async_generator<T>> = true;

template <class Value>
class ReadyAwaiter : public std::suspend_never {
 public:
  explicit ReadyAwaiter(Value value) : value_(std::move(value)) {}
  Value await_resume() { return std::move(value_); }

 private:
  Value value_;
};

/// Turns a completion's arguments into a result as `use_awaitable` does: a leading failure is
/// thrown, and the rest are nothing, one value or a tuple.
struct Completion {
  static void values() {}
  template <class Only>
  static Only values(Only only) {
    return only;
  }
  template <class... Values>
    requires(sizeof...(Values) > 1)
  static std::tuple<Values...> values(Values... all) {
    return {std::move(all)...};
  }

  void operator()() const {}
  template <class First, class... Rest>
  auto operator()(First first, Rest... rest) const {
    if constexpr (std::is_same_v<First, boost::system::error_code>) {
      if (first) throw boost::system::system_error(first);
      return values(std::move(rest)...);
    } else if constexpr (std::is_same_v<First, std::exception_ptr>) {
      if (first) std::rethrow_exception(first);
      return values(std::move(rest)...);
    } else {
      return values(std::move(first), std::move(rest)...);
    }
  }
};

/// Keeps a completion's arguments, and resumes the body.
template <class... Args>
class ResultHandler : public Resumer {
 public:
  using Result = std::optional<std::tuple<Args...>>;

  ResultHandler(GeneratorState& state, Result& result) : Resumer(state), result_(&result) {}
  void operator()(Args... args) {
    result_->emplace(std::move(args)...);
    Resumer::operator()();
  }

 private:
  Result* result_;
};

template <class Operation, class = boost::asio::completion_signature_of_t<Operation>>
class OperationAwaiter;

template <class Operation, class... Args>
class OperationAwaiter<Operation, void(Args...)> : public std::suspend_always {
 public:
  OperationAwaiter(GeneratorState& state, Operation&& operation)
      : state_(&state), operation_(std::addressof(operation)) {}

  void await_suspend(std::coroutine_handle<>) {
    std::forward<Operation> (*operation_)(Handler(*state_, result_));
  }
  auto await_resume() {
    if (!result_) throw_aborted();
    return std::apply(Completion(), std::move(*result_));
  }

 private:
  struct Handler : ResultHandler<std::decay_t<Args>...> {
    using ResultHandler<std::decay_t<Args>...>::ResultHandler;
    using executor_type = boost::asio::any_io_executor;
    executor_type get_executor() const noexcept { return this->state().executor(); }
  };

  GeneratorState* state_;
  std::remove_reference_t<Operation>* operation_;  // Lives to the end of the `co_await`.
  typename Handler::Result result_;
};

/// Runs an `awaitable<void>` on the body's executor. The handler names no executor of its own,
/// so `co_spawn` passes a cancellation on at once instead of through a dispatch that can outlive
/// the coroutine.
class SpawnAwaiter : public std::suspend_always {
 public:
  SpawnAwaiter(GeneratorState& state, boost::asio::awaitable<void> work)
      : state_(&state), work_(std::move(work)) {}

  void await_suspend(std::coroutine_handle<>);
  void await_resume();

 private:
  GeneratorState* state_;
  boost::asio::awaitable<void> work_;
  ResultHandler<std::exception_ptr>::Result result_;
};

/// Runs an `awaitable<Value>`; `co_spawn` alone would need a default-constructible `Value`.
template <class Value>
class ValueAwaiter : public std::suspend_always {
 public:
  ValueAwaiter(GeneratorState& state, boost::asio::awaitable<Value> work)
      : state_(&state), work_(std::move(work)) {}

  void await_suspend(std::coroutine_handle<> frame) {
    spawn_.emplace(*state_, store(std::move(work_), value_)).await_suspend(frame);
  }
  Value await_resume() {
    spawn_->await_resume();
    return std::move(*value_);
  }

 private:
  static boost::asio::awaitable<void> store(boost::asio::awaitable<Value> work,
                                            std::optional<Value>& value) {
    value.emplace(co_await std::move(work));
  }

  GeneratorState* state_;
  boost::asio::awaitable<Value> work_;
  std::optional<SpawnAwaiter> spawn_;
  std::optional<Value> value_;
};

/// A stage's pull on its source.
template <class Item>
class PullAwaiter {
 public:
  PullAwaiter(GeneratorState& stage, GeneratorState& source)
      : stage_(&stage), source_(source.shared_from_this()) {}

  bool await_ready() {
    if (!source_->is_bound()) source_->bind(stage_->executor());
    const std::lock_guard lock(*source_);
    stage_->add_source(*source_);
    return stage_->take_step() && source_->poll();
  }
  void await_suspend(std::coroutine_handle<>) {
    UniqueCallback resume{Resumer(*stage_)};
    source_->wait(std::move(resume), stage_->executor(), stage_->slot(),
                  GeneratorState::OnCancel::end_stream);
  }
  std::optional<Item> await_resume() {
    const std::lock_guard lock(*source_);
    return take_item<Item>(*source_);
  }

 private:
  GeneratorState* stage_;
  std::shared_ptr<GeneratorState> source_;
};

/// Holds the copy that `co_yield lvalue` gives out.
template <class T>
class CopyAwaiter : public std::suspend_always {
 public:
  CopyAwaiter(GeneratorState& state, const T& item) : state_(&state), item_(item) {}
  void await_suspend(std::coroutine_handle<>) noexcept { state_->yield(std::addressof(item_)); }

 private:
  GeneratorState* state_;
  T item_;
};

template <class Generator, class T>
class GeneratorPromise {
 public:
  static void* operator new(std::size_t size) { return allocate_frame(size); }
  static void operator delete(void* frame) noexcept { ::operator delete(frame); }

  /// It gets the coroutine's parameters, as they are in the frame.
  template <class... Parameters>
  explicit GeneratorPromise(Parameters&... parameters)
      : unclaimed_(std::make_shared<GeneratorState>(
            std::coroutine_handle<GeneratorPromise>::from_promise(*this), newest_frame())),
        state_(unclaimed_.get()) {
    (note_parameter(parameters), ...);
  }

  Generator get_return_object() noexcept { return Generator(std::move(unclaimed_)); }
  std::suspend_always initial_suspend() const noexcept { return {}; }
  std::suspend_always final_suspend() const noexcept { return {}; }
  void return_void() const noexcept {}
  void unhandled_exception() noexcept { state_->fail(std::current_exception()); }

  std::suspend_always yield_value(T&& item) noexcept {
    state_->yield(static_cast<void*>(std::addressof(item)));
    return {};
  }
  CopyAwaiter<T> yield_value(const T& item) { return {*state_, item}; }

  auto await_transform(boost::asio::this_coro::executor_t) const {
    return ReadyAwaiter(state_->plain_executor());
  }
  auto await_transform(this_generator_t) const { return ReadyAwaiter(GeneratorControl(*state_)); }
  template <class Item>
  PullAwaiter<Item> await_transform(Pull<Item>&& pull) const {
    const Pull<Item> unused(std::move(pull));  // Its frame goes back to Asio's cache at once.
    return {*state_, unused.state()};
  }
  SpawnAwaiter await_transform(boost::asio::awaitable<void>&& work) const {
    return {*state_, std::move(work)};
  }
  template <class Value>
  ValueAwaiter<Value> await_transform(boost::asio::awaitable<Value>&& work) const {
    return {*state_, std::move(work)};
  }
  // Clang 19 would form a named return type before it checks the constraint.
  template <class Operation>
    requires boost::asio::is_async_operation<Operation>::value
  auto await_transform(Operation&& operation) const {
    return OperationAwaiter<Operation>(*state_, std::forward<Operation>(operation));
  }

 private:
  template <class Parameter>
  void note_parameter(Parameter& parameter) {
    if constexpr (is_generator<Parameter>) {
      if (parameter.state_) state_->add_source(*parameter.state_);
    }
  }

  std::shared_ptr<GeneratorState> unclaimed_;  // Until the generator takes it.
  GeneratorState* state_;
};

}  // namespace cochat::detail
