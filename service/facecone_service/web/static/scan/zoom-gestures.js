const WHEEL_PIXELS_PER_DOUBLING = 150;
const MAX_WHEEL_DELTA = 100;

/**
 * Call `onZoom(factor, clientX)` for a pinch on `element`, and for the wheel with Ctrl or Meta,
 * which is also how browsers report a pinch on a touchpad.
 */
export function bindZoomGestures(element, onZoom) {
  let touchDistance = null;
  const handleWheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const delta = Math.max(-MAX_WHEEL_DELTA, Math.min(event.deltaY, MAX_WHEEL_DELTA));
    onZoom(2 ** (-delta / WHEEL_PIXELS_PER_DOUBLING), event.clientX);
  };
  const handleTouch = (event) => {
    const previousDistance = touchDistance;
    const [first, second] = event.touches;
    touchDistance =
      second && Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY);
    if (!touchDistance) return;
    if (event.cancelable) event.preventDefault();
    if (previousDistance)
      onZoom(touchDistance / previousDistance, (first.clientX + second.clientX) / 2);
  };
  element.addEventListener("wheel", handleWheel, { passive: false });
  for (const type of ["touchstart", "touchmove", "touchend", "touchcancel"])
    element.addEventListener(type, handleTouch, { passive: false });
}
