"""The /simulate_steps action."""

from concurrent.futures import CancelledError, Future
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.qos import QoSProfile
from simulation_interfaces.action import SimulateSteps
from simulation_interfaces.msg import Result

from roqsim.core.commands import Step
from roqsim_ros_bridge.services.server import Server, failure


class SimulateStepsAction:
    """Goals run in the order of their arrival, with feedback after every step."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._running: dict[bytes, Future[None]] = {}
        ActionServer(
            server.node,
            SimulateSteps,
            "simulate_steps",
            self._execute,
            callback_group=server.group,
            cancel_callback=self._cancel,
            feedback_pub_qos_profile=QoSProfile(depth=1000),
        )
        server.advertise("STEP_SIMULATION_ACTION")

    def _cancel(self, goal: Any) -> Any:
        # The future is cancelled later, because rclpy marks the goal as cancelling only after this returns.
        if future := self._running.get(bytes(goal.goal_id.uuid)):
            self._server.host.soon(future.cancel)
        return CancelResponse.ACCEPT

    async def _execute(self, goal: Any) -> Any:
        steps, key = goal.request.steps, bytes(goal.goal_id.uuid)

        def progress(done: int) -> None:
            if not future.cancelled():
                feedback = SimulateSteps.Feedback(
                    completed_steps=done, remaining_steps=steps - done
                )
                goal.publish_feedback(feedback)

        future: Future[None] = Future()
        result = Result(result=Result.RESULT_OK)
        try:
            if goal.is_cancel_requested:
                raise CancelledError
            future = self._running[key] = self._server.commander.submit(Step(steps, progress))
            await self._server.host.wait(future)
            goal.succeed()
        except CancelledError:
            result = Result(result=Result.RESULT_OPERATION_FAILED, error_message="cancelled")
            goal.canceled()
        except Exception as error:
            result = failure(error, {})
            goal.abort()
        finally:
            self._running.pop(key, None)
        return SimulateSteps.Result(result=result)
