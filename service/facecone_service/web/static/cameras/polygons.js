// Polygons are arrays of [x, y] points, in fractions of the upright picture's width and height.

const roundCoordinate = (value) => Number(value.toFixed(4));
const clampValue = (value, min, max) => Math.min(Math.max(value, min), max);

/** Return `point` inside the picture, rounded. */
export const clampPoint = (point) => point.map((value) => roundCoordinate(clampValue(value, 0, 1)));

/** Return `points` moved by `offset`, or by as much of it as keeps all of them in the picture. */
export function translatePoints(points, offset) {
  const [offsetX, offsetY] = offset.map((value, axis) => {
    const coordinates = points.map((point) => point[axis]);
    return clampValue(value, -Math.min(...coordinates), 1 - Math.max(...coordinates));
  });
  return points.map(([x, y]) => clampPoint([x + offsetX, y + offsetY]));
}

/** Return `points` after the picture is rotated by 90 degrees. */
export const rotatePoints = (points, isClockwise) =>
  points.map(([x, y]) => clampPoint(isClockwise ? [1 - y, x] : [y, 1 - x]));

/** Return `points` with a vertex in the middle of the edge that starts at `index`. */
export function splitEdge(points, index) {
  const [[x0, y0], [x1, y1]] = [points[index], points[(index + 1) % points.length]];
  return points.toSpliced(index + 1, 0, clampPoint([(x0 + x1) / 2, (y0 + y1) / 2]));
}
