; RUN: not %tessera -mtriple=i686-linux-gnu -mcpu=i586 %s -o - 2>&1 | FileCheck %s --check-prefix=OLD
; RUN: not %tessera -mtriple=x86_64-pc-windows-msvc %s -o - 2>&1 | FileCheck %s --check-prefix=MSVC
; RUN: not %tessera -mtriple=i686-w64-mingw32 %s -o - 2>&1 | FileCheck %s --check-prefix=FOREIGN
; RUN: not %tessera -mtriple=i686-linux-gnu -mcpu=pentium3 -mattr=+sse %s -o - 2>&1 | FileCheck %s --check-prefix=SSE

; OLD: in function 'same': CPUs before the i686
; FOREIGN: is not supported: on Windows, Tessera writes for MinGW on x86-64
; MSVC: the target 'x86_64-pc-windows-msvc' is not supported, for its 'msvc'
; SSE: in function 'same': passing <4 x float> in this CPU's registers is not supported
define <4 x float> @same(<4 x float> %a) {
  ret <4 x float> %a
}
