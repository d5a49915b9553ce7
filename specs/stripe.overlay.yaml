# Five tools for a billing agent. README.md says where to get the spec.
#
# With context={"customer_id": ...} the agent reaches only that customer. Without it,
# it can look up customers and set up payments, but sees and refunds no charge.
toolcharter: 3
package: stripe_tools
spec: stripe.json
out: ../build
auth: {type: bearer, env: STRIPE_API_KEY}

tools:
  get_customer:
    operation: GetCustomersCustomer
    does: Returns the contact details, balance and metadata of one customer.
    not_for:
      - {text: Seeing what a customer paid, use: list_charges}
    level: read
    rules:
      other_customer: &own_account
        require: "!has(context.customer_id) || args.customer == context.customer_id"
        says: Give the id of this customer, {context.?customer_id}.
    inputs:
      customer: {pattern: ^cus_, description: The customer's id.}
    output:
      id:
      deleted: If true, the other fields are absent.
      name:
      email:
      balance: In the smallest currency unit. Negative is credit; positive is owed.
      metadata:
    errors:
      404: {code: customer_not_found, hint: Ask the user to check the id}
    examples:
      - &other_customer
        name: another customer
        arguments: {customer: cus_2}
        context: {customer_id: cus_1}
        expect: other_customer

  list_charges:
    operation: GetCharges
    does: Lists charges, newest first, with how much of each was refunded.
    not_for:
      - {text: Contact details or the account balance, use: get_customer}
    level: read
    rules:
      other_customer:
        require: has(context.customer_id) && args.customer == context.customer_id
        says: Only the charges of the customer who is signed in can be listed.
    inputs:
      customer: {required: true, pattern: ^cus_, description: The customer's id.}
      limit: {minimum: 1, maximum: 25, description: Page size; 10 if absent.}
      starting_after: {description: The id of the last charge on the previous page.}
    paging: {argument: starting_after, source: "data[].id", more: has_more}
    output:
      data[].id:
      data[].amount: In the smallest currency unit, as are the next two.
      data[].amount_captured:
      data[].amount_refunded:
      data[].currency:
      data[].status:
      data[].created: Unix time.
      data[].description:
    examples: [*other_customer]

  create_customer:
    operation: PostCustomers
    does: Adds a customer record, even if another has the same email address.
    not_for:
      - Changing an existing customer
    level: write
    reversible: false
    approval: never
    limit: {calls: 20, per: 1h}
    inputs:
      email: {required: true, format: email, description: Where receipts go.}
      name: {description: Of the person or business.}
      metadata: {type: object, description: Your own keys and values.}
    idempotency:
      honoured: 24h
      identity: [email]
    output: [id, email, metadata]

  refund_charge:
    operation: PostRefunds
    does: Returns part or all of a charge to the payment method that paid it.
    not_for:
      - {text: Finding the charge or what is left to refund, use: list_charges}
    level: write
    reversible: false
    lookups:
      charge: {operation: GetChargesCharge, with: {charge: args.charge}}
    let:
      captured: >- # A partial capture takes less than `amount`. Old API versions lack the field.
        has(charge.amount_captured) ? charge.amount_captured
        : charge.captured ? charge.amount : 0
      left: captured - charge.amount_refunded
    lock: args.charge
    rules:
      charge_not_found:
        require: has(context.customer_id) && charge.customer == context.customer_id
        says: This customer has no such charge.
        use: list_charges
      over_paid:
        require: args.amount <= left
        says: At most {left} is left to refund.
    approval:
      summary: Refund {args.amount} of {captured} ({charge.currency}) to {charge.customer}
    limit: # for each customer and currency, however it is split
      total: args.amount
      maximum: 50000
      per: 1d
      by: charge.customer + ' ' + charge.currency
    inputs:
      charge: {required: true, pattern: ^(ch|py)_, description: The charge's id.}
      # Stripe refunds everything when the amount is absent, so it must be stated.
      amount: {required: true, minimum: 1, description: In the smallest currency unit.}
      # `fraudulent` would also put the card on a block list.
      reason: {enum: [duplicate, requested_by_customer]}
    idempotency:
      honoured: 24h
      identity: [charge, amount]
      check: list_charges
      field: metadata.intent # by which a refund whose reply was lost is found again
      confirm:
        operation: GetRefunds
        with: {charge: args.charge, limit: "100"}
        happened: >-
          response.data.exists(refund, refund.?metadata.?intent.orValue('') == key
          && !(refund.status in ['failed', 'canceled']))
    success: "!(response.status in ['failed', 'canceled'])" # which also come with a 200
    output:
      id:
      amount:
      status: A pending refund completes by itself; do not refund again.
    errors:
      404: {code: charge_not_found, hint: Check the id, use: list_charges}
    examples:
      - name: another customer's charge
        arguments: {charge: ch_1, amount: 100}
        context: {customer_id: cus_1}
        given: {charge: {customer: cus_2}}
        expect: charge_not_found
      - name: more than is left of what was captured
        arguments: {charge: ch_1, amount: 2001}
        context: {customer_id: cus_1}
        given: {charge: {customer: cus_1, amount: 5000, amount_captured: 3000, amount_refunded: 1000}}
        expect: over_paid

  create_payment_intent:
    operation: PostPaymentIntents
    does: Sets up a payment for the customer to confirm. No money moves until they do.
    not_for:
      - Charging a saved card
      - {text: Giving money back, use: refund_charge}
    level: write
    reversible: false
    rules:
      other_customer: *own_account
    approval:
      unless: # an amount means nothing without its currency
        amount: {maximum: 10000}
        currency: {enum: [usd, eur]}
    limit: {calls: 20, per: 1h}
    inputs:
      customer: {required: true, pattern: ^cus_, description: The customer's id.}
      amount: {minimum: 1, maximum: 1000000, description: In the smallest currency unit.}
      currency: {pattern: "^[a-z]{3}$", description: Lower-case ISO code.}
      description: {description: What the payment is for.}
    idempotency:
      honoured: 24h
      identity: [customer, amount, currency]
    # Not client_secret, with which anyone could complete the payment.
    output: [id, amount, currency, status]
    examples:
      - {<<: *other_customer, arguments: {customer: cus_2, amount: 500, currency: usd}}
