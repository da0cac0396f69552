"""DAGs that use what only Airflow 2 has."""

from datetime import timedelta

from either import *

if OLD:
    from airflow.models import Connection, DagModel, DagRun, Log, TaskInstance, XCom
    from airflow.operators.subdag import SubDagOperator
    from airflow.sensors.python import PythonSensor
    from airflow.utils.session import create_session
    from sqlalchemy import func, text

    with DAG("orm", schedule=None, **EAGER):

        @task
        def reads(dag_run=None):
            with create_session() as session:
                daily = session.query(DagRun).filter(DagRun.dag_id == "daily")
                assert [run.execution_date.day for run in DagRun.find(dag_id="daily", state="success")] == [1, 2, 3]
                assert daily.order_by(DagRun.execution_date.desc()).first().execution_date.day == 3
                assert daily.order_by(DagRun.execution_date.desc()).offset(1).first().execution_date.day == 2
                assert daily.filter(DagRun.run_id.like("%01-01%")).order_by(DagRun.execution_date.desc()).first().execution_date.day == 1
                assert session.query(func.count(TaskInstance.task_id)).filter(TaskInstance.task_id == "look_back").scalar() == 3
                assert session.execute(text("select count(*) from xcom where dag_id = 'daily' or dag_id = 'none'")).scalar() == 3
                assert XCom.get_one(dag_id="daily", task_id="look_back", run_id=daily.order_by(DagRun.execution_date).first().run_id) == "2026-01-01"
                assert not DagModel.get_dagmodel("daily").is_paused
                assert session.query(Connection).filter_by(conn_id="warehouse").one().login == "loader"
            assert dag_run.get_task_instance("pokes").state == "success"

        def second_time():
            record("pokes")
            return os.path.getsize(os.path.join(os.environ["RECORDS"], "pokes")) > len("[]\n")

        PythonSensor(task_id="pokes", mode="reschedule", poke_interval=0.1, python_callable=second_time) >> reads()

    with DAG("refused", schedule=None, default_args={"retries": 3}, **EAGER):

        @task
        def unknown_table():
            with create_session() as session:
                session.query(Log).count()

        @task
        def changes_a_run():
            with create_session() as session:
                session.query(DagRun).filter(DagRun.dag_id == "daily").update({"state": "failed"})

        @task
        def unknown_column():
            with create_session() as session:
                session.query(TaskInstance).filter(TaskInstance.job_id > 0).count()

        unknown_table(), changes_a_run(), unknown_column()

    with DAG("outer", schedule=None, **EAGER):
        with DAG("outer.part", schedule="@daily", start_date=EAGER["start_date"]) as part:
            task(lambda ds=None: record("subdag", "inner", ds), task_id="inner")()
        first, last = (task(lambda name: record("subdag", name), task_id=name)(name) for name in ("first", "last"))
        first >> SubDagOperator(task_id="part", subdag=part) >> last

    def missed(dag, task_list, blocking_task_list, slas, blocking_tis):
        record("sla", dag.dag_id, task_list, blocking_task_list, [each.task_id for each in slas], [each.task_id for each in blocking_tis])

    with DAG("late", schedule=None, sla_miss_callback=missed, **EAGER):
        BashOperator(task_id="slow", bash_command="until [ -e $RECORDS/sla ]; do sleep 0.1; done", sla=timedelta(seconds=0.1), email="owner",
                     execution_timeout=timedelta(minutes=2))
