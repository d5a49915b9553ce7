# An agent that customers talk to. It refunds their charges on Stripe, and files their
# complaints in a private Gitea repository. README.md says where to get both specs.
#
# The host passes context={"customer_id": ...} from its own sign-in. Every tool needs
# it, so without it the client raises an error; there is no access for staff.
#
# Serve it over MCP with --defer-approvals. Otherwise the customer is the person who is
# asked, and can approve their own refund.
toolcharter: 3
package: support_tools
out: ../build
integrations: [mcp, console, testing]

apis:
  billing:
    spec: stripe.json
    auth: {type: bearer, env: STRIPE_API_KEY}
  tracker: # Its spec names no host, so set SUPPORT_TOOLS_TRACKER_BASE_URL.
    spec: gitea.swagger.json
    auth: {type: header, name: Authorization, prefix: "token ", env: GITEA_TOKEN}

defaults:
  lookups:
    charge: {api: billing, operation: GetChargesCharge, with: {charge: args.charge}}
  let:
    captured: >- # Old versions of Stripe's API have no amount_captured.
      has(charge.amount_captured) ? charge.amount_captured
      : charge.captured ? charge.amount : 0
    left: captured - charge.amount_refunded

tools:
  list_charges:
    api: billing
    operation: GetCharges
    does: Lists this customer's charges, newest first, and how much of each was refunded.
    not_for:
      - {text: Giving money back, use: refund_charge}
    level: read
    inputs:
      # Stripe lists everyone's charges if this is blank, which the pattern rules out.
      customer: {context: customer_id, pattern: ^cus_}
      limit: {fixed: 20}
      starting_after: {description: The id of the last charge on the previous page.}
    paging: {argument: starting_after, source: "data[].id", more: has_more}
    output:
      data[].id:
      data[].amount: In the smallest currency unit, as is amount_refunded.
      data[].amount_refunded:
      data[].currency:
      data[].status:
      data[].created: Unix time.

  refund_charge:
    api: billing
    operation: PostRefunds
    does: Returns part or all of a charge to the payment method that paid it.
    not_for:
      - {text: Finding the charge or what is left to refund, use: list_charges}
      - {text: A problem that money does not solve, use: file_complaint}
    level: write
    reversible: false
    lock: args.charge
    rules:
      charge_not_found: &own_charge
        require: charge.customer == context.customer_id
        says: This customer has no such charge.
        use: list_charges
      other_currency: # The budgets below add up US cents.
        require: charge.currency == 'usd'
        says: Only staff can refund a charge in this currency.
        use: file_complaint
      over_paid:
        require: args.amount <= left
        says: At most {money(left, charge.currency)} is left to refund.
    approval:
      unless: args.amount <= 2000
      summary: >-
        Refund {money(args.amount, charge.currency)} of the
        {money(left, charge.currency)} that is left of {args.charge}
    limit:
      # Small refunds add up: past $20 a day for one customer, a person decides.
      - name: unattended
        total: args.amount
        maximum: 2000
        per: 1d
        by: context.customer_id
        then: ask
        unit: cents
      # No approval goes past this one.
      - {name: payouts, total: args.amount, maximum: 500000, per: 1d, by: everyone, unit: cents}
    inputs:
      charge: {required: true, pattern: "^(ch|py)_\\w+$", description: The charge's id.}
      # Stripe refunds everything when the amount is absent, so it must be stated.
      amount: {required: true, minimum: 1, description: In cents.}
    idempotency:
      honoured: 24h
      identity: [charge, amount]
      check: list_charges
    success: "!(response.status in ['failed', 'canceled'])" # These also come with a 200.
    output:
      id:
      amount: In cents.
      status: A pending refund completes by itself; do not refund again.
    # With the rule's code, a charge that does not exist and another's look the same.
    errors:
      404: {code: charge_not_found, hint: Check the id, use: list_charges}
    examples:
      - name: another customer's charge
        arguments: {charge: ch_1, amount: 100}
        context: {customer_id: cus_1}
        given: {charge: {customer: cus_2}}
        expect: charge_not_found
      - name: a charge in euros
        arguments: {charge: ch_1, amount: 100}
        context: {customer_id: cus_1}
        given: {charge: {customer: cus_1, currency: eur}}
        expect: other_currency
      - name: more than is left
        arguments: {charge: ch_1, amount: 4001}
        context: {customer_id: cus_1}
        given: &paid
          charge: {customer: cus_1, currency: usd, amount_captured: 5000, amount_refunded: 1000}
        expect: over_paid
      - name: more than goes unattended
        arguments: {charge: ch_1, amount: 2001}
        context: {customer_id: cus_1}
        given: *paid
        expect: approval_required
      - name: a small refund
        arguments: {charge: ch_1, amount: 2000}
        context: {customer_id: cus_1}
        given: *paid
        expect: ok

  file_complaint:
    api: tracker
    operation: issueCreateIssue
    does: Passes a complaint about one of this customer's charges to the support staff.
    not_for:
      - {text: Giving money back, use: refund_charge}
    level: write
    reversible: false
    rules:
      charge_not_found: *own_charge
    approval: never
    limit: {calls: 5, per: 1d, by: context.customer_id}
    extra_inputs:
      charge: {type: string, required: true, pattern: "^(ch|py)_\\w+$", description: The charge's id.}
      complaint: {type: string, required: true, maxLength: 2000, description: In the customer's words.}
    inputs:
      owner: {fixed: acme}
      repo: {fixed: complaints}
      title: {value: "'Complaint by ' + context.customer_id + ' about ' + args.charge"}
      # As a block of code, the customer's words hold no link, image or mention.
      body:
        value: >-
          'The customer wrote:\n\n    ' +
          args.complaint.replace('\r', '\n').replace('\n', '\n    ')
    idempotency:
      identity: [charge] # A reworded complaint is still the same one.
    output:
      number: The complaint's number, for the customer to quote.
