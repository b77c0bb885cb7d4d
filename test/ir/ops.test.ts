import { describe, expect, test } from "vitest";
import { evaluateAlu } from "../../compiler/ir/evaluate.ts";
import { bitsToHalf, decode, encode, halfToBits } from "../../compiler/ir/numbers.ts";
import { ops } from "../../compiler/ir/ops/index.ts";

function evaluateOp(name, bitSize, ...values) {
  const op = ops[name];
  const sources = op.inputs.map((type, i) =>
    [values[i]].flat().map((v) => encode(type.kind, v, type.bitSize || bitSize)),
  );
  const result = evaluateAlu(op, bitSize, sources).map((bits) =>
    decode(op.output.kind, bits, op.output.bitSize || bitSize),
  );
  return result.length === 1 ? result[0] : result;
}

describe("the op table", () => {
  test.each([
    ["iadd", 8, [127, 1], -128],
    ["iadd", 64, [2n ** 63n - 1n, 1], -(2n ** 63n)],
    ["imul", 32, [0x7fffffff, 0x7fffffff], 1],
    ["umul_high", 32, [0xffffffff, 0xffffffff], 0xfffffffe],
    ["imul_high", 32, [-2147483648, 2147483647], -1073741824],
    ["imul_high", 64, [-1, 1], -1n],
    ["ishl", 32, [1, 33], 2],
    ["ishl", 64, [1, 33], 2n ** 33n],
    ["ushr", 16, [0x8000, 17], 0x4000],
    ["ishr", 8, [-128, 7], -1],
    ["idiv", 32, [-7, 2], -3],
    ["idiv", 64, [7, 0], 0n],
    ["imod", 32, [-7, 2], 1],
    ["irem", 64, [-7, 2], -1n],
    ["imin", 64, [-1, 1], -1n],
    ["umax", 32, [-1, 1], 0xffffffff],
    ["uadd_sat", 8, [200, 100], 255],
    ["isub_sat", 64, [-(2n ** 63n), 1], -(2n ** 63n)],
    ["inot", 1, [1], 0],
    ["find_lsb", 32, [-2147483648], 31],
    ["find_lsb", 64, [2n ** 40n], 40],
    ["ifind_msb", 32, [-1], -1],
    ["bit_count", 32, [0xffffffff], 32],
    ["bitfield_reverse", 32, [1], 0x80000000],
    ["ibitfield_extract", 32, [0xf0, 4, 4], -1],
    ["ubitfield_extract", 32, [0xdeadbeef, 0, 32], 0xdeadbeef],
    ["bitfield_insert", 32, [0xffffffff, 0, 8, 8], 0xffff00ff],
    ["fmin", 32, [Number.NaN, 1], 1],
    ["fmin", 32, [0, -0], -0],
    ["fsat", 32, [Number.NaN], 0],
    ["fround_even", 32, [2.5], 2],
    ["fround_even", 32, [-0.5], -0],
    ["fadd", 16, [2048, 1], 2048],
    ["fneu", 32, [Number.NaN, Number.NaN], 1],
    ["fge", 32, [Number.NaN, 0], 0],
    ["ffma", 32, [1 + 2 ** -23, 1 - 2 ** -23, -1], -(2 ** -46)],
    ["ffma", 32, [1 + 2 ** -12, 1 + 2 ** -12, 2 ** -80], 1 + 2 ** -11 + 2 ** -23],
    ["ffma", 64, [1 + 2 ** -52, 1 - 2 ** -52, -1], -(2 ** -104)],
    ["f2i32", 32, [3e9], 2147483647],
    ["f2u64", 32, [1e30], 2n ** 64n - 1n],
    ["u2f32", 64, [2n ** 60n + 2n ** 36n + 1n], 2 ** 60 + 2 ** 37],
    ["i2i64", 8, [-1], -1n],
    ["frexp_exp", 32, [8], 4],
    ["ldexp", 32, [2 ** -140, 200], 2 ** 60],
    [
      "fdot3",
      32,
      [
        [1, 2, 3],
        [4, 5, 6],
      ],
      32,
    ],
    ["pack_unorm_4x8", 32, [[0, 0.5, 1, 2]], 0xffff8000],
    ["unpack_snorm_2x16", 32, [0x80007fff], [1, -1]],
    ["unpack_64_2x32", 64, [0x100000002n], [2, 1]],
  ])("%s at %i bits", (name, bitSize, values, expected) => {
    expect(evaluateOp(name, bitSize, ...values)).toEqual(expected);
  });

  test("every float16 round-trips, and a midpoint rounds to even", () => {
    const changed = [];
    for (let bits = 0; bits < 0x7c00; bits++) {
      const midpoint = bits === 0x7bff ? 65520 : (bitsToHalf(bits) + bitsToHalf(bits + 1)) / 2;
      if (halfToBits(-bitsToHalf(bits)) !== (bits | 0x8000) || halfToBits(midpoint) !== bits + (bits & 1))
        changed.push(bits);
    }
    expect(changed).toEqual([]);
  });
});
