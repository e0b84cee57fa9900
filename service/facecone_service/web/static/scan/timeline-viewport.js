import { h } from "../dom.js";
import { drawLanes, drawTicks } from "./timeline-drawing.js";

const MIN_VISIBLE_SECONDS = 2;
/** Browsers limit an element's width to about 17 million pixels. */
const MAX_ZOOM = 5000;
/** What is drawn beyond the visible area, because the browser scrolls before the next redraw. */
const OVERSCAN_PIXELS = 120;

/**
 * Create the timeline's scrolling area, which draws only what is visible.
 *
 * `model` is `{ lanes, duration, selectedTrack }`; call `requestRender` after changing it. `view`
 * holds the playhead's `time`, and receives `zoom` and `scrollOffsets`.
 */
export function createViewport(model, view, onZoomChange, signal) {
  const [corner, scale, playhead] = [h(".ruler-corner"), h(".ruler-scale"), h(".playhead")];
  const ruler = h(".ruler", { "aria-hidden": "true" }, corner, scale);
  const list = h("ul.lanes");
  const content = h(".timeline-content", ruler, list, playhead);
  const element = h(".timeline-viewport", { onscroll: requestRender }, content);
  let [elementWidth, visibleWidth, scrollLeft, playheadX] = [0, 0, 0, 0];
  let frameRequest = null;

  const getPixelsPerSecond = () => (visibleWidth * view.zoom) / model.duration;
  const getMaxZoom = () => Math.max(1, Math.min(model.duration / MIN_VISIBLE_SECONDS, MAX_ZOOM));
  const isInView = (x) => scrollLeft <= x && x <= scrollLeft + visibleWidth;
  const toScaleX = (clientX) => clientX - scale.getBoundingClientRect().left;

  function requestRender() {
    frameRequest ??= requestAnimationFrame(render);
  }

  function render() {
    frameRequest = null;
    // After a change of width, the resize observer renders.
    if (!visibleWidth || element.clientWidth !== elementWidth) return;
    const { scrollTop, clientHeight } = element;
    scrollLeft = element.scrollLeft;
    view.scrollOffsets = [scrollLeft, scrollTop];
    const [{ lanes, duration }, pixelsPerSecond] = [model, getPixelsPerSecond()];
    const start = Math.max(scrollLeft - OVERSCAN_PIXELS, 0) / pixelsPerSecond;
    const end = Math.min((scrollLeft + visibleWidth + OVERSCAN_PIXELS) / pixelsPerSecond, duration);
    const range = { start, end, duration, pixelsPerSecond };
    const [minY, maxY] = [scrollTop - OVERSCAN_PIXELS, scrollTop + clientHeight + OVERSCAN_PIXELS];
    const visibleLanes = lanes.filter(({ top, height }) => top + height > minY && top < maxY);
    drawTicks(scale, range);
    drawLanes(list, visibleLanes, range, model.selectedTrack);
    drawPlayhead();
    onZoomChange(view.zoom, getMaxZoom());
  }

  function drawPlayhead() {
    playheadX = Math.min(view.time, model.duration) * getPixelsPerSecond();
    playhead.style.translate = `${playheadX}px`;
  }

  function updateSize() {
    const lastLane = model.lanes.at(-1);
    list.style.height = `${lastLane ? lastLane.top + lastLane.height : 0}px`;
    content.style.width = `calc(var(--margins) + (100% - var(--margins)) * ${view.zoom})`;
    requestRender();
  }

  /** Multiply the zoom by `factor` around `clientX`, or else around the playhead if it is visible. */
  function zoomBy(factor, clientX) {
    const offset = element.scrollLeft;
    const defaultX = isInView(playheadX) ? playheadX : offset + visibleWidth / 2;
    const anchorX = clientX === undefined ? defaultX : Math.max(toScaleX(clientX), offset);
    const previousZoom = view.zoom;
    view.zoom = Math.max(1, Math.min(previousZoom * factor, getMaxZoom()));
    updateSize();
    scrollLeft = element.scrollLeft = offset + anchorX * (view.zoom / previousZoom - 1);
    drawPlayhead();
  }

  /** Move the playhead to `view.time`, and follow it if it leaves the visible area. */
  function movePlayhead() {
    if (!visibleWidth) return;
    const wasInView = isInView(playheadX);
    drawPlayhead();
    if (wasInView) revealX(playheadX);
  }

  function revealX(x) {
    if (!isInView(x)) scrollLeft = element.scrollLeft = x - visibleWidth / 10;
  }

  function revealTrack(track) {
    const { top, height } = model.lanes.find(({ rowByTrack }) => rowByTrack.has(track));
    const minScrollTop = top + height + ruler.offsetHeight - element.clientHeight;
    element.scrollTop = Math.min(Math.max(element.scrollTop, minScrollTop), top);
    revealX(track.start * getPixelsPerSecond());
  }

  const resizeObserver = new ResizeObserver(() => {
    const previousWidth = visibleWidth;
    elementWidth = element.clientWidth;
    visibleWidth = scale.getBoundingClientRect().width / view.zoom;
    if (previousWidth) element.scrollLeft = (scrollLeft * visibleWidth) / previousWidth;
    else if (view.scrollOffsets) element.scrollTo(...view.scrollOffsets);
    else if (model.selectedTrack) revealTrack(model.selectedTrack);
    render();
  });
  resizeObserver.observe(element);
  signal.addEventListener("abort", () => resizeObserver.disconnect());
  const getTimeAt = (clientX) => toScaleX(clientX) / getPixelsPerSecond();
  return { element, requestRender, updateSize, zoomBy, movePlayhead, revealTrack, getTimeAt };
}
