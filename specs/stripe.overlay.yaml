# Five tools for a billing agent. README.md says where to get the spec.
toolcharter: 1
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

  list_charges:
    operation: GetCharges
    does: Lists charges, newest first, with how much of each was refunded.
    not_for:
      - {text: Contact details or the account balance, use: get_customer}
    level: read
    inputs:
      customer: {required: true, pattern: ^cus_, description: The customer's id.}
      limit: {minimum: 1, maximum: 25, description: Page size; 10 if absent.}
      starting_after: {description: The id of the last charge on the previous page.}
    paging: {argument: starting_after, source: "data[].id", more: has_more}
    output:
      data[].id:
      data[].amount: In the smallest currency unit, as is amount_refunded.
      data[].amount_refunded:
      data[].currency:
      data[].status:
      data[].created: Unix time.
      data[].description:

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
      honoured: true
      identity: [email]
    output: [id, email, metadata]

  refund_charge:
    operation: PostRefunds
    does: Returns part or all of a charge to the payment method that paid it.
    not_for:
      - {text: Finding the charge or what is left to refund, use: list_charges}
    level: write
    reversible: false
    approval: always
    inputs:
      charge: {required: true, pattern: ^(ch|py)_, description: The charge's id.}
      # Stripe refunds everything when the amount is absent, so it must be stated.
      amount: {required: true, minimum: 1, description: In the smallest currency unit.}
      # `fraudulent` would also put the card on a block list.
      reason: {enum: [duplicate, requested_by_customer]}
    idempotency:
      honoured: true
      identity: [charge, amount]
      check: list_charges
    output:
      id:
      amount:
      status: A pending refund completes by itself; do not refund again.

  create_payment_intent:
    operation: PostPaymentIntents
    does: Sets up a payment for the customer to confirm. No money moves until they do.
    not_for:
      - Charging a saved card
      - {text: Giving money back, use: refund_charge}
    level: write
    reversible: false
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
      honoured: true
      identity: [customer, amount, currency]
    # Not client_secret, with which anyone could complete the payment.
    output: [id, amount, currency, status]
