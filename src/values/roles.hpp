#pragma once

#include <cochat/message.hpp>

namespace cochat::values {

inline bool is_instruction(const Message& message) noexcept {
  return message.role == Role::system || message.role == Role::developer;
}

}  // namespace cochat::values
