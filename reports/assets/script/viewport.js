// Pans and zooms a picture inside an SVG element, by mouse, touch and keyboard.

/** A first sight is never smaller than this, where text can still be read. */
export const LEGIBLE = 0.7;

/** @type {Record<string, [number, number]>} */
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Viewport {
  x = 0;
  y = 0;
  scale = 1;
  /** @type {Map<number, PointerEvent>} The last event of each pointer that is down. */
  pointers = new Map();
  /** How far the pointer has moved since it went down. */
  travel = 0;

  /**
   * @param {SVGSVGElement} frame
   * @param {SVGGElement} picture
   * @param {[number, number]} size
   */
  constructor(frame, picture, size) {
    this.frame = frame;
    this.picture = picture;
    this.size = size;
    frame.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    frame.addEventListener("keydown", (event) => this.key(event));
    frame.addEventListener("focusin", (event) => this.reveal(event.target));
    frame.addEventListener("pointermove", (event) => this.drag(event));
    frame.addEventListener("pointerdown", (event) => {
      this.pointers.set(event.pointerId, event);
      this.travel = 0;
    });
    for (const end of /** @type {const} */ (["pointerup", "pointercancel", "pointerleave"])) {
      frame.addEventListener(end, (event) => this.pointers.delete(event.pointerId));
    }
    frame.addEventListener("dragstart", (event) => event.preventDefault());
    // A drag that began on a node is not a click on it.
    frame.addEventListener("click", (event) => event.detail && this.travel > 4 && event.preventDefault());
  }

  /** Centres the picture at the largest scale that shows it whole, but not below `least`. */
  fit(least = 0) {
    const { width, height } = this.frame.getBoundingClientRect();
    this.scale = Math.max(least, Math.min(1.25, width / this.size[0], height / this.size[1]));
    this.x = (width - this.size[0] * this.scale) / 2;
    this.y = (height - this.size[1] * this.scale) / 2;
    this.pan(0, 0);
  }

  /** @param {number[]} camera */
  place([x, y, scale]) {
    Object.assign(this, { x, y, scale });
    this.pan(0, 0);
  }

  /**
   * @param {number} right
   * @param {number} down
   */
  pan(right, down) {
    this.x += right;
    this.y += down;
    this.picture.setAttribute("transform", `translate(${this.x} ${this.y}) scale(${this.scale})`);
  }

  /**
   * @param {number} factor
   * @param {MouseEvent} [about] The point that stays in place; the middle if there is none.
   */
  zoom(factor, about) {
    const frame = this.frame.getBoundingClientRect();
    const [x, y] = about
      ? [about.clientX - frame.x, about.clientY - frame.y]
      : [frame.width / 2, frame.height / 2];
    const change = Math.min(4, Math.max(0.15, this.scale * factor)) / this.scale;
    this.scale *= change;
    this.pan((this.x - x) * (change - 1), (this.y - y) * (change - 1));
  }

  /** @param {WheelEvent} event */
  wheel(event) {
    event.preventDefault();
    this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.04 : 0.002)), event);
  }

  /** @param {PointerEvent} event */
  drag(event) {
    const last = this.pointers.get(event.pointerId);
    if (!last) return;
    const other = [...this.pointers.values()].find((pointer) => pointer !== last);
    const gap = (/** @type {PointerEvent} */ from, to = last) => Math.hypot(from.x - to.x, from.y - to.y);
    if (other) this.zoom(gap(other, event) / (gap(other) || 1), other);
    else this.pan(event.x - last.x, event.y - last.y);
    this.travel += gap(event);
    this.pointers.set(event.pointerId, event);
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    // Firefox reports Enter on a link as a click of the mouse, which must not pass for the end of a drag.
    this.travel = 0;
    const arrow = ARROWS[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (arrow) this.pan(arrow[0] * -60, arrow[1] * -60);
    else if ("+=-".includes(event.key)) this.zoom(event.key === "-" ? 0.8 : 1.25);
    else if (event.key === "0") this.fit();
    else return;
    event.preventDefault();
  }

  /** @param {EventTarget | null} target */
  reveal(target) {
    if (!(target instanceof SVGAElement) || this.pointers.size) return;
    const [node, frame] = [target.getBoundingClientRect(), this.frame.getBoundingClientRect()];
    const shift = (/** @type {number} */ before, /** @type {number} */ after) =>
      Math.max(0, before + 12) - Math.max(0, after + 12);
    this.pan(
      shift(frame.left - node.left, node.right - frame.right),
      shift(frame.top - node.top, node.bottom - frame.bottom),
    );
  }
}
