; ARM's long double is a double, so fp128 must not go to the functions for that.
; RUN: %tessera -mtriple=armv7-linux-gnueabihf %s -o - | FileCheck %s

; CHECK: bl fmodf128
; CHECK: sinf128
define fp128 @sine_of_remainder(fp128 %a, fp128 %b) {
  %remainder = frem fp128 %a, %b
  %sine = call fp128 @llvm.sin.f128(fp128 %remainder)
  ret fp128 %sine
}

declare fp128 @llvm.sin.f128(fp128)
