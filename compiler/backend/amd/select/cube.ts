import { ops } from "../ir/ops.ts";
import { floatConstant, type Value, ZERO } from "../ir/value.ts";
import type { Selector } from "./selector.ts";

type CubeAddress = Record<"coords" | "gradients", Value[]>;

/**
 * Projects a direction, an optional layer and optional gradients (x, then y) to the texture unit's cube coordinates: s
 * and t from 1 to 2, and the face index plus 8 per layer.
 */
export function projectOntoCube(s: Selector, [x, y, z, layer]: Value[], gradients: Value[]): CubeAddress {
  const multiply = (a: Value, b: Value): Value => s.emitVgpr(ops.v_mul_f32, a, b);
  const face = s.emitVgpr(ops.v_cubeid_f32, x, y, z);
  const twiceMajor = s.emitVgpr(ops.v_cubema_f32, x, y, z);
  const scale = s.emitVgpr(ops.v_rcp_f32, s.emitFmov(twiceMajor, 0, 1));
  const faceCoords = [ops.v_cubesc_f32, ops.v_cubetc_f32].map((op) => multiply(s.emitVgpr(op, x, y, z), scale));
  const coords = faceCoords.map((value) => s.emitVgpr(ops.v_add_f32, value, floatConstant(1.5)));
  const firstFace = layer === undefined ? null : multiply(s.emitVgpr(ops.v_max_f32, layer, ZERO), floatConstant(8));
  coords.push(firstFace === null ? face : s.emitVgpr(ops.v_add_f32, firstFace, face));
  if (gradients.length === 0) return { coords, gradients };

  const isZ = s.emitSgpr(ops.v_cmp_ge_f32, face, floatConstant(4));
  const isX = s.emitSgpr(ops.v_cmp_lt_f32, face, floatConstant(2));
  const isNegative = s.emitSgpr(ops.v_cmp_lt_f32, twiceMajor, ZERO);
  const select = (mask: Value, a: Value, b: Value): Value => s.emitVgpr(ops.v_cndmask_b32, b, a, mask);
  const applySign = (value: Value): Value => select(isNegative, s.emitFmov(value, 1, 0), value);
  const projected = [gradients.slice(0, 3), gradients.slice(3)].flatMap(([dx, dy, dz]) => {
    const negDy = s.emitFmov(dy, 1, 0);
    const ds = select(isX, s.emitFmov(applySign(dz), 1, 0), select(isZ, applySign(dx), dx));
    const dt = select(isX, negDy, select(isZ, negDy, applySign(dz)));
    const dMajor = applySign(select(isX, dx, select(isZ, dz, dy)));
    const dTwiceMajor = s.emitVgpr(ops.v_add_f32, dMajor, dMajor);
    // The quotient rule.
    return [ds, dt].map((d, axis) =>
      multiply(s.emitVgpr(ops.v_sub_f32, d, multiply(faceCoords[axis], dTwiceMajor)), scale),
    );
  });
  return { coords, gradients: projected };
}
