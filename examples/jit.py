"""Compiles a function and calls it. libtessera must be installed, or on LD_LIBRARY_PATH."""

import sys
from ctypes import CDLL, CFUNCTYPE, byref, c_char_p, c_double, c_size_t, c_void_p

IR = b"""
declare double @sqrt(double)
define double @hypotenuse(double %a, double %b) {
  %aa = fmul double %a, %a
  %bb = fmul double %b, %b
  %sum = fadd double %aa, %bb
  %root = call double @sqrt(double %sum)
  ret double %root
}
"""

tessera = CDLL("libtessera.so.0")
for function in (tessera.tessera_jit_new, tessera.tessera_jit_add, tessera.tessera_jit_lookup):
    function.restype = c_void_p

message = c_char_p()
jit = c_void_p(tessera.tessera_jit_new(None, None, byref(message)))
if not jit or not tessera.tessera_jit_add(jit, IR, c_size_t(len(IR)), None, byref(message)):
    sys.exit((message.value or b"").decode())
tessera.tessera_free(message)

hypotenuse = CFUNCTYPE(c_double, c_double, c_double)(tessera.tessera_jit_lookup(jit, b"hypotenuse"))
print("hypotenuse(3, 4) =", hypotenuse(3, 4))
tessera.tessera_jit_free(jit)
