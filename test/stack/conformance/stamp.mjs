// A mutator on every event that proves it ran: it turns the text `<EVENT PHASE>` into `seen é` at that event and phase.
export default {
  name: 'stamp',
  type: 'mutation',
  hooks: [
    { events: ['*'], phase: 'request' },
    { events: ['*'], phase: 'response' },
  ],
  handler({ event, phase, payload }) {
    const before = JSON.stringify(payload);
    const after = before.replaceAll(`<${event} ${phase}>`, 'seen é');
    return { modified: after !== before, payload: JSON.parse(after) };
  },
};
