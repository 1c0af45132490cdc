// `tuned`: one launch that reads x once and writes y once. The arm option `clusters: 0` plans as on a device that has
// no clusters.
#include "tuned/plan.cuh"

using namespace rms_softmax;

void* aba_setup(const aba::Call& call) { return new Plan(choose_plan(Problem::of(call), option(call, "clusters", 1))); }

void aba_launch(const aba::Call& call) {
  const Plan& plan = *static_cast<Plan*>(call.context);
  Mailbox* mailboxes = plan.mailboxes ? workspace<Mailbox>(call, "mailboxes", plan.mailboxes) : nullptr;
  launch(plan.kernel, plan.geometry, call.stream, Problem::of(call), Means{mailboxes, plan.kept_rows});
}

void aba_teardown(void* context) { delete static_cast<Plan*>(context); }
