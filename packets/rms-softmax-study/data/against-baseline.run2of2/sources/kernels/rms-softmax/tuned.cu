// `tuned`: one launch that reads x once into registers and writes y once. Arm option:
//   clusters  The most blocks in a cluster, 8 by default. 0 plans as on a device that has no clusters. 16 is faster on
//             wide rows, but Compute Sanitizer's synccheck then reports a missing wait in each cluster's ninth block.
#include "tuned/plan.cuh"

using namespace rms_softmax;

void* aba_setup(const aba::Call& call) {
  const int cluster_limit = std::clamp<int64_t>(option(call, "clusters", 8), 0, max_cluster_blocks);
  return new Plan(choose_plan(Problem::of(call), cluster_limit));
}

void aba_launch(const aba::Call& call) {
  const Plan& plan = *static_cast<Plan*>(call.context);
  Mailbox* mailboxes = plan.mailboxes ? workspace<Mailbox>(call, "mailboxes", plan.mailboxes) : nullptr;
  launch(plan.kernel, plan.geometry, call.stream, Problem::of(call), Means{mailboxes, plan.kept_rows});
}

void aba_teardown(void* context) { delete static_cast<Plan*>(context); }
