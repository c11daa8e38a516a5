def model(dbt, session):
    return dbt.ref("customer_value").aggregate("country, sum(revenue) AS revenue")
