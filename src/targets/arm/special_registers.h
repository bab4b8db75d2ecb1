// The names of special registers, with the numbers that system.tess gives them.
#pragma once

#include <span>
#include <string_view>

#include "support/bits.h"

namespace tessera::arm {

struct SpecialRegister {
  std::string_view name;
  u8 number;
};

inline constexpr u8 kSavedStatus = 32;
inline constexpr std::string_view kStatusBytes = "cxsf";  // by their bits in a mask

inline constexpr SpecialRegister kBankedRegisters[] = {
    {"r8_usr", 0},    {"r9_usr", 1},    {"r10_usr", 2},   {"r11_usr", 3},   {"r12_usr", 4},   {"sp_usr", 5},
    {"lr_usr", 6},    {"r8_fiq", 8},    {"r9_fiq", 9},    {"r10_fiq", 10},  {"r11_fiq", 11},  {"r12_fiq", 12},
    {"sp_fiq", 13},   {"lr_fiq", 14},   {"lr_irq", 16},   {"sp_irq", 17},   {"lr_svc", 18},   {"sp_svc", 19},
    {"lr_abt", 20},   {"sp_abt", 21},   {"lr_und", 22},   {"sp_und", 23},   {"lr_mon", 28},   {"sp_mon", 29},
    {"elr_hyp", 30},  {"sp_hyp", 31},   {"spsr_fiq", 46}, {"spsr_irq", 48}, {"spsr_svc", 50}, {"spsr_abt", 52},
    {"spsr_und", 54}, {"spsr_mon", 60}, {"spsr_hyp", 62}};

inline constexpr SpecialRegister kFloatRegisters[] = {{"fpsid", 0}, {"fpscr", 1}, {"mvfr2", 5},  {"mvfr1", 6},
                                                      {"mvfr0", 7}, {"fpexc", 8}, {"fpinst", 9}, {"fpinst2", 10}};

// The first four hold the flags, of which a write names some.
inline constexpr SpecialRegister kCortexMRegisters[] = {
    {"apsr", 0},          {"iapsr", 1},         {"eapsr", 2},           {"xpsr", 3},
    {"ipsr", 5},          {"epsr", 6},          {"iepsr", 7},           {"msp", 8},
    {"psp", 9},           {"msplim", 10},       {"psplim", 11},         {"primask", 16},
    {"basepri", 17},      {"basepri_max", 18},  {"faultmask", 19},      {"control", 20},
    {"msp_ns", 0x88},     {"psp_ns", 0x89},     {"msplim_ns", 0x8A},    {"psplim_ns", 0x8B},
    {"primask_ns", 0x90}, {"basepri_ns", 0x91}, {"faultmask_ns", 0x93}, {"control_ns", 0x94},
    {"sp_ns", 0x98}};
inline constexpr u8 kLastWithFlags = 3;
inline constexpr std::string_view kFlagSuffixes[] = {"", "_g", "_nzcvq", "_nzcvqg"};  // by a write's mask

}  // namespace tessera::arm
