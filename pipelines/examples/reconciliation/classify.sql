SELECT reference, ledger_amount, partner_amount, paid,
       CASE WHEN partner_amount IS NULL THEN 'missing at partner'
            WHEN ledger_amount IS NULL THEN 'missing in ledger'
            WHEN ledger_amount = partner_amount THEN 'matched'
            ELSE 'different' END AS status
FROM paired
