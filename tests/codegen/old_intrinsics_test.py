"""The intrinsics that clang 22's headers no longer call: Tessera's code for each must do what llc's does."""

import itertools
import re
from collections.abc import Iterator

from harness.headers import SLOT_BYTES, compile_calls, run_calls
from harness.targets import AARCH64, TARGETS, THUMB, X86, Target
from harness.tools import TESSERA, FileTest

# Each line is names, a colon, the result and the arguments. {a,b} stands for both, and T for the result's type. An
# argument such as i8=5 is a constant.
X86_CALLS = """
sse.{add,sub,mul,div}.ss: v4f32 T T
sse2.{add,sub,mul,div}.sd: v2f64 T T
sse.sqrt.{ss,ps}: v4f32 T
sse2.sqrt.{sd,pd}: v2f64 T
avx.sqrt.ps.256: v8f32 T
ssse3.pabs.w.128: v8i16 T
avx2.pabs.b: v32i8 T
sse2.{padds,paddus,psubs,psubus,pmaxu,pminu,pcmpeq,pcmpgt}.b sse41.{pmaxsb,pminsb}: v16i8 T T
avx2.{padds,paddus,psubs,psubus,pmaxs,pmaxu,pmins,pminu,pcmpeq,pcmpgt}.w: v16i16 T T
xop.vpcom{w,uw}: v8i16 T T i8={0,1,2,3,4,5,6,7}
sse2.pmulu.dq sse41.pmuldq: v2i64 v4i32 v4i32
avx2.{pmulu,pmul}.dq: v4i64 v8i32 v8i32
fma.vf{madd,msub,nmadd,nmsub}.{ss,ps} fma4.vfmadd.ss fma.vfmsubadd.ps: v4f32 T T T
fma.vf{madd,nmsub}.sd: v2f64 T T T
fma.vf{madd,nmsub,msubadd}.pd.256: v4f64 T T T
xop.vprotd: v4i32 T T
xop.vprotwi: v8i16 T i8={3,-5}
xop.vpcmov: v2i64 T T T
{addcarry,addcarryx,subborrow}.u32: i8 i8 i32 i32 ptr
{addcarry,subborrow}.u64: i8 i8 i64 i64 ptr
sse42.crc32.64.8: i64 T i8
sse41.pmov{s,z}xbd: v4i32 v16i8
avx2.pmov{s,z}xwq: v4i64 v8i16
sse2.cvtdq2ps: v4f32 v4i32
sse2.cvtdq2pd: v2f64 v4i32
avx.cvtdq2.pd.256: v4f64 v4i32
sse2.cvtps2pd: v2f64 v4f32
avx.cvt.ps2.pd.256: v4f64 v4f32
vcvtph2ps.128: v4f32 v8i16
vcvtph2ps.256: v8f32 v8i16
sse.cvtsi2ss: v4f32 T i32
sse2.cvtsi642sd: v2f64 T i64
sse2.cvtss2sd: v2f64 T v4f32
sse41.blendps: v4f32 T T i8=6
avx2.pblendw: v16i16 T T i8=-99
avx.blend.pd.256: v4f64 T T i32=13
sse2.pshuf.d: v4i32 T i8=27
sse2.pshuf{l,h}.w: v8i16 T i8=-115
avx.vpermil.ps.256: v8f32 T i8=57
avx.vpermil.pd.256: v4f64 T i8=9
sse2.ps{l,r}l.dq{,.bs}: v2i64 T i32={8,24}
avx2.ps{l,r}l.dq.bs: v4i64 T i32=5
avx.vextractf128.ps.256: v4f32 v8f32 i8={0,1}
avx2.vinserti128: v4i64 T v2i64 i8={0,1}
avx.vperm2f128.si.256: v8i32 T T i8={3,33,24,-126}
avx2.pbroadcastw.256: v16i16 v8i16
avx2.vbroadcast.ss.ps: v4f32 T
avx.vbroadcast.sd.256 avx.vbroadcastf128.pd.256: v4f64 ptr
avx2.vbroadcasti128 avx2.movntdqa: v4i64 ptr
sse.storeu.ps sse4a.movnt.ss: void ptr v4f32
avx.movnt.dq.256: void ptr v4i64
sse2.storel.dq: void ptr v4i32
mmx.p{add,sub}.{b,w,d,q} mmx.p{adds,addus,subs,subus,avg}.{b,w} mmx.pcmp{eq,gt}.{b,w,d}: v1i64 T T
mmx.p{mull,mulh,mulhu,maxs,mins}.w mmx.p{maxu,minu}.b mmx.p{and,andn,or,xor,mulu.dq,madd.wd,sad.bw}: v1i64 T T
mmx.ps{ll,rl}.{w,d,q} mmx.psra.{w,d} mmx.pack{sswb,ssdw,uswb} mmx.punpck{l,h}{bw,wd,dq}: v1i64 T T
ssse3.ph{add,sub}.{w,d,sw} ssse3.psign.{b,w,d} ssse3.{pmadd.ub.sw,pmul.hr.sw,pshuf.b}: v1i64 T T
mmx.ps{ll,rl}i.{w,d,q} mmx.psrai.{w,d}: v1i64 T {i32,i32=5,i32=40}
ssse3.pabs.{b,w,d}: v1i64 T
mmx.pmovmskb: i32 v1i64
mmx.palignr.b: v1i64 T T i8={3,11,20}
sse.pshuf.w: v1i64 T i8=-115
mmx.pextr.w: i32 v1i64 i32=2
mmx.pinsr.w: v1i64 T i32 i32=3
sse.cvt{,t}ps2pi: v1i64 v4f32
sse.cvt{,t}pd2pi: v1i64 v2f64
sse.cvtpi2pd: v2f64 v1i64
sse.cvtpi2ps: v4f32 T v1i64
mmx.movnt.dq: void ptr v1i64
mmx.maskmovq: void v1i64 v1i64 ptr
"""
AARCH64_CALLS = """
neon.{s,u}{max,min}v.i32.v8i8: i32 v8i8
neon.{s,u}{max,min}v.i32.v8i16: i32 v8i16
neon.{s,u}{add,max,min}v.i32.v4i32: i32 v4i32
neon.{s,u}addv.i32.v16i8: i32 v16i8
neon.uaddv.i64.v2i64: i64 v2i64
neon.{add,sub}hn.v4i16: v4i16 v4i32 v4i32
neon.frintn.v4f32: v4f32 T
neon.addp.v4f32: v4f32 T T
neon.rbit.v8i8: v8i8 T
rbit.i64: i64 T
{s,u}div.i32: i32 T {T,i32=0}
"""
ARM_CALLS = """
neon.vq{add,sub}{s,u}.v4i16: v4i16 T T
neon.vclz.v4i32: v4i32 T
neon.vcnt.v8i8: v8i8 T
neon.vrint{a,m,n,p,x,z}.v4f32: v4f32 T
rbit cls: i32 T
cls64: i32 i64
crc32{,c}{b,h,w}: i32 T T
vcvtr{,u}.f32: f32 T
vcvtr{,u}.f64: f32 f64
"""
SUBJECTS = [(X86, "x86", X86_CALLS, "-mattr=+avx2,+fma,+f16c,+crc32,+mmx", ("qemu-x86_64", "-cpu", "max")),
            (AARCH64, "aarch64", AARCH64_CALLS, "-mattr=+neon", AARCH64.runner()),
            (THUMB, "arm", ARM_CALLS, "-mcpu=cortex-a53", (*THUMB.runner()[:3], "-cpu", "max"))]


def expanded(word: str) -> list[str]:
    parts = [part.split(",") if index % 2 else [part] for index, part in enumerate(re.split("[{}]", word))]
    return ["".join(each) for each in itertools.product(*parts)]


def calls_in(table: str) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    for names, types in (line.split(": ") for line in table.strip().splitlines()):
        result, *arguments = types.split()
        for name in (name for word in names.split() for name in expanded(word)):
            for chosen in itertools.product(*(expanded(each.replace("T", result)) for each in arguments)):
                yield name, result, chosen


def spelled(of: str) -> str:
    return re.sub(r"^v(\d+)(.*)", r"<\1 x \2>", of.partition("=")[0]).replace("f32", "float").replace("f64", "double")


def function(symbol: str, callee: str, result: str, arguments: tuple[str, ...]) -> str:
    """It takes the address of a slot for the result, followed by those for the arguments."""
    lines, values = [], []
    for index, of in enumerate(arguments, 1):
        lines.append(f"%p{index} = getelementptr i8, ptr %p, i32 {index * SLOT_BYTES}")
        lines.append(f"%a{index} = load {spelled(of)}, ptr %p{index}")
        values.append(f"{spelled(of)} {of.partition('=')[2] or ('%p' if of == 'ptr' else '%a') + str(index)}")
    call = f"call {spelled(result)} {callee}({', '.join(values)})"
    lines += [call] if result == "void" else [f"%r = {call}", f"store {spelled(result)} %r, ptr %p"]
    return "\n".join([f"define void @{symbol}(ptr %p) {{", *lines, "ret void", "}"])


def module_for(target: Target, prefix: str, table: str) -> str:
    parts, declarations, rows = [f'target triple = "{target.triple}"'], {}, []
    for index, (name, result, arguments) in enumerate(calls_in(table)):
        callee = f"@llvm.{prefix}.{name}"
        declarations[name] = f"declare {spelled(result)} {callee}({', '.join(map(spelled, arguments))})"
        kinds = "".join("f" if "f32" in of else "d" if "f64" in of else "i" for of in arguments)
        parts.append(function(f"t{index}", callee, result, arguments))
        parts += [f'@{label}{index} = private constant [{len(text) + 1} x i8] c"{text}\\00"'
                  for label, text in (("name", name), ("kinds", kinds))]
        rows.append(f"[3 x ptr] [ptr @name{index}, ptr @kinds{index}, ptr @t{index}]")
    entries = f"@entries = constant [{len(rows) + 1} x [3 x ptr]] [{', '.join(rows)}, [3 x ptr] zeroinitializer]"
    return "\n".join([*parts, *declarations.values(), entries, ""])


class OldIntrinsicsTest(FileTest):
    def test_agrees_with_llc(self) -> None:
        for target, prefix, table, flag, runner in (each for each in SUBJECTS if each[0] in TARGETS):
            with self.subTest(target.name):
                module = self.write("calls.ll", module_for(target, prefix, table))
                wanted = run_calls(target, runner, compile_calls(module, "llc", "-O1", flag))
                self.assertEqual(len(wanted), len(list(calls_in(table))))
                self.assertNotIn("illegal", wanted.values())
                for level in ("-O0", "-O2"):
                    made = compile_calls(module, TESSERA, level, flag, "-verify-machineinstrs")
                    got = run_calls(target, runner, made)
                    self.assertEqual([label for label in wanted if got[label] != wanted[label]], [], level)
