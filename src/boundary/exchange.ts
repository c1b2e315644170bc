import type { Call } from '../chain/crossing.js';
import type { OperationEnd, UpstreamScope } from '../chain/observer.js';
import { member } from '../protocol/json.js';
import { idTextOf, type RequestId, type RequestMessage } from '../wire/message.js';
import { modernRevisionOf } from './revision.js';
import type { Route, Side } from './route.js';

/** One request on its way: being checked, with the other side, having its answer checked, or over. */
export class Exchange {
  state: 'checking' | 'forwarded' | 'answering' | 'over' = 'checking';
  readonly id: RequestId;
  readonly idText: string;
  readonly method: string;
  readonly progressToken: unknown;
  /** Set for a request of revision 2026-07-28 or later. */
  readonly revision: string | undefined;
  /** As received, and then as forwarded. Let go when the call is over. */
  params: unknown;
  /** The names that the tool has had. */
  tools: readonly string[] | undefined;
  upstream: UpstreamScope | undefined;
  forwardedAt = 0;
  /** Lets the transport let go of what it holds for this call. */
  onOver: ((end: OperationEnd) => void) | undefined;

  constructor(
    readonly from: Side,
    request: RequestMessage,
    readonly call: Call,
    /** Where the answer goes. A resumed stream replaces it. */
    public route: Route,
  ) {
    this.id = request.id;
    this.idText = idTextOf(request);
    this.method = request.method;
    this.params = request.body.params;
    this.progressToken = member(member(this.params, '_meta'), 'progressToken');
    this.revision = modernRevisionOf(this.params);
  }

  get isOver(): boolean {
    return this.state === 'over';
  }
}
